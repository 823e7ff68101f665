import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Spin SECONDS: prints "ready", uses that much CPU time under Spin.hot, and prints the nanoseconds as "hot=N". */
public final class Spin {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static volatile long sink;

    public static void main(String[] args) {
        long nanos = (long) (Double.parseDouble(args[0]) * 1e9);
        System.out.println("ready");
        System.out.println("hot=" + hot(nanos));
    }

    /** Uses at least this much of the thread's CPU time, and returns how much it did use. */
    static long hot(long nanos) {
        long start = THREADS.getCurrentThreadCpuTime();
        long used;
        long state = start | 1;
        do {
            for (int i = 0; i < 200_000; i++) {
                state ^= state << 13;
                state ^= state >>> 7;
                state ^= state << 17;
            }
            used = THREADS.getCurrentThreadCpuTime() - start;
        } while (used < nanos);
        sink = state;
        return used;
    }
}
