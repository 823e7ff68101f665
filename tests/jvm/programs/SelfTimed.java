import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongUnaryOperator;
import java.util.zip.Deflater;

/** Runs unlike kinds of work on two threads, and prints the CPU nanoseconds of each method and of the process. */
public final class SelfTimed {
    private static final int ROUNDS = 2;
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static final Map<String, Long> USED = new ConcurrentHashMap<>();
    private static final LongUnaryOperator[] OPERATORS = {x -> x + 3, x -> x * 5, x -> x ^ (x >>> 9), x -> ~x};
    private static final byte[] NOISE = new byte[1 << 16];
    private static volatile long sink;

    public static void main(String[] args) throws InterruptedException {
        OperatingSystemMXBean system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        new Random(1).nextBytes(NOISE);
        Thread second = new Thread(() -> {
            for (int round = 0; round < ROUNDS; round++) {
                time("dispatch", 350, SelfTimed::dispatch);
                time("compress", 350, SelfTimed::compress);
                time("napping", 400, SelfTimed::napping);
            }
        }, "second");
        second.start();
        for (int round = 0; round < ROUNDS; round++) {
            time("arithmetic", 400, SelfTimed::arithmetic);
            time("allocate", 350, SelfTimed::allocate);
            time("recurse", 350, () -> sink = recurse(24));
        }
        second.join();
        USED.forEach((name, nanos) -> System.out.println("SelfTimed." + name + "=" + nanos));
        System.out.println("process=" + system.getProcessCpuTime());
    }

    /** It seldom reads the thread's clock: a busy kernel switches threads there, and that is not the method's time. */
    private static void time(String name, long millis, Runnable work) {
        long start = THREADS.getCurrentThreadCpuTime();
        long used = 0;
        while (used < millis * 1_000_000) {
            long until = System.nanoTime() + millis * 1_000_000 - used;
            do {
                work.run();
            } while (System.nanoTime() < until);
            used = THREADS.getCurrentThreadCpuTime() - start;
        }
        USED.merge(name, used, Long::sum);
    }

    /** A counted loop, which has no safepoint on older JDKs. */
    private static void arithmetic() {
        long state = sink;
        for (int i = 0; i < 1_000_000; i++) {
            state = (state ^ (state >>> 11)) * 31 + i;
        }
        sink = state;
    }

    private static void allocate() {
        Map<Integer, String> map = new HashMap<>();
        for (int i = 0; i < 20_000; i++) {
            map.put(i, Integer.toString(i));
        }
        sink = map.size();
    }

    /** Mostly prologues and epilogues. */
    private static long recurse(int n) {
        return n < 2 ? n : recurse(n - 1) + recurse(n - 2);
    }

    /** Mostly interface stubs. */
    private static void dispatch() {
        long state = sink;
        for (int i = 0; i < 200_000; i++) {
            state = OPERATORS[i & 3].applyAsLong(state);
        }
        sink = state;
    }

    /** Mostly native code. */
    private static void compress() {
        Deflater deflater = new Deflater();
        deflater.setInput(NOISE);
        deflater.finish();
        sink = deflater.deflate(new byte[2 * NOISE.length]);
        deflater.end();
    }

    /** Its sleep must not count. */
    private static void napping() {
        Spin.hot(25_000_000);
        try {
            Thread.sleep(20);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
