import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;

/** What native/host.c calls. Each scenario gives samples of one type, and relay() does them all below a JNI callback. */
public final class Hosted {
    private static final Object LOCK = new Object();
    private static final List<byte[]> KEPT = new ArrayList<>();
    private static volatile Object sink;

    private Hosted() {}

    private static native void callBack();

    static void warmUp() throws InterruptedException {
        Thread.sleep(50);
    }

    static void relay() {
        callBack();
    }

    static void work() throws InterruptedException {
        compute();
        allocate();
        nap();
        contend();
        System.gc();
    }

    private static void compute() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + 150_000_000;
        while (threads.getCurrentThreadCpuTime() < end) {
            sink = BigInteger.TEN.pow(5000);
        }
    }

    private static void allocate() {
        for (int i = 0; i < 2000; i++) {
            sink = new byte[8192];
            KEPT.add(new byte[8192]);
        }
    }

    private static void nap() throws InterruptedException {
        Thread.sleep(350);
    }

    private static void contend() throws InterruptedException {
        Thread waiter = Thread.currentThread();
        Thread holder = new Thread(() -> {
            synchronized (LOCK) {
                sink = LOCK;
                while (waiter.getState() != Thread.State.BLOCKED) {
                    Thread.yield();
                }
                try {
                    Thread.sleep(110);
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
            }
        });
        holder.start();
        while (sink != LOCK) {
            Thread.yield();
        }
        synchronized (LOCK) {
            sink = null;
        }
        holder.join();
    }
}
