import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Virtual threads that each do one thing, right after their start. Arguments: that thing, and how many do it. With a
 * third, the program waits for a line first.
 */
public class VirtualFresh {
    static final int ARRAY_BYTES = 1024;
    static final int ARRAY_HEADER = 16;
    static final int ARRAYS = 4;
    static final int HOLD_MS = 10;

    static final Object monitor = new Object();
    static final AtomicLong waited = new AtomicLong();
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        int threads = Integer.parseInt(args[1]);
        if (args.length > 2) {
            System.out.println("ready");
            System.in.read();
        }
        switch (args[0]) {
            case "park" -> park(threads);
            case "allocate" -> allocate(threads);
            case "block" -> block(threads);
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    /** They are still parked when the JVM exits. */
    static void park(int threads) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(threads);
        for (int i = 0; i < threads; i++) {
            Thread.startVirtualThread(() -> {
                started.countDown();
                while (true) {
                    LockSupport.park();
                }
            });
        }
        started.await();
    }

    static void allocate(int threads) throws InterruptedException {
        CountDownLatch done = new CountDownLatch(threads);
        for (int i = 0; i < threads; i++) {
            Thread.startVirtualThread(() -> {
                makeArrays();
                done.countDown();
            });
        }
        done.await();
        System.out.println("bytes=" + (long) threads * ARRAYS * ARRAY_BYTES);
    }

    static void makeArrays() {
        for (int i = 0; i < ARRAYS; i++) {
            sink = new byte[ARRAY_BYTES - ARRAY_HEADER];
        }
    }

    static void block(int threads) throws InterruptedException {
        for (int i = 0; i < threads; i++) {
            Thread thread;
            synchronized (monitor) {
                thread = Thread.startVirtualThread(VirtualFresh::enter);
                while (thread.getState() != Thread.State.BLOCKED) {
                    Thread.sleep(1);
                }
                Thread.sleep(HOLD_MS);
            }
            thread.join();
        }
        System.out.println("waited=" + waited);
    }

    static void enter() {
        long start = System.nanoTime();
        long end;
        synchronized (monitor) {
            end = System.nanoTime();
        }
        waited.addAndGet(end - start);
    }
}
