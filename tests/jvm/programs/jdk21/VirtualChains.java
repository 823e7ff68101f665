import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * VirtualChains CPU_SECONDS TURNS: virtual threads that take turns at three call chains, under constant collection.
 *
 * <p>A thread starts in rootN, N being its id modulo 3. A chain is two methods that call each other until they have 30
 * frames, and then leaf.
 */
public final class VirtualChains {
    private static final int DEPTH = 30;
    private static final Object MONITOR = new Object();
    private static final Object[] KEPT = new Object[4096];
    private static final RuntimeException UNWIND = new RuntimeException();
    private static int turns;

    public static void main(String[] args) throws InterruptedException {
        turns = Integer.parseInt(args[1]);
        int[] naps = {0};
        VirtualLoad.run(150, Double.parseDouble(args[0]), VirtualChains::task, () -> {
            if (++naps[0] % 4 == 0) {
                System.gc();
            }
        });
        System.out.println("collections=" + ManagementFactory.getGarbageCollectorMXBeans().stream()
                .mapToLong(GarbageCollectorMXBean::getCollectionCount).max().orElse(0));
    }

    private static void task() {
        switch ((int) (Thread.currentThread().threadId() % 3)) {
            case 0 -> root0();
            case 1 -> root1();
            default -> root2();
        }
    }

    private static void root0() {
        alternate();
    }

    private static void root1() {
        alternate();
    }

    private static void root2() {
        alternate();
    }

    private static void alternate() {
        while (!VirtualLoad.done) {
            plainA(DEPTH);
            VirtualLoad.sink = wideA(DEPTH, 1, 2, 3, 4, 5, 6, 7, 8);
            try {
                throwingA(DEPTH);
            } catch (RuntimeException expected) {
                pause();
            }
        }
    }

    private static void plainA(int depth) {
        plainB(depth - 1);
        pause();
    }

    private static void plainB(int depth) {
        pause();
        if (depth > 1) {
            plainA(depth - 1);
        } else {
            leaf();
        }
    }

    /** Some of these arguments go on the stack, where a frame overlaps its caller. */
    private static long wideA(int depth, long a, long b, long c, long d, long e, long f, long g, long h) {
        pause();
        return wideB(depth - 1, b, c, d, e, f, g, h + a) + a;
    }

    private static long wideB(int depth, long a, long b, long c, long d, long e, long f, long g) {
        long result = depth > 1 ? wideA(depth - 1, g, a, b, c, d, e, f, depth) : leaf();
        pause();
        return result + g;
    }

    private static void throwingA(int depth) {
        pause();
        throwingB(depth - 1);
    }

    private static void throwingB(int depth) {
        if (depth > 1) {
            throwingA(depth - 1);
        } else {
            leaf();
            throw UNWIND;
        }
    }

    private static void pause() {
        if (ThreadLocalRandom.current().nextInt(16) == 0) {
            Thread.yield();
            VirtualLoad.spin(turns / 4);
        }
    }

    /** Leaves the carrier in each way that a virtual thread can. */
    private static int leaf() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        switch (random.nextInt(8)) {
            case 0 -> LockSupport.parkNanos(1000);
            case 1 -> {
                synchronized (MONITOR) {
                    VirtualLoad.spin(turns);
                }
            }
            default -> Thread.yield();
        }
        for (int i = 0; i < 8; i++) {
            KEPT[random.nextInt(KEPT.length)] = new byte[random.nextInt(turns / 16 + 1)];
        }
        VirtualLoad.spin(turns);
        return 1;
    }
}
