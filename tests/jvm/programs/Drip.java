import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** Drip SECONDS LEAK GARBAGE: keeps LEAK and drops GARBAGE megabytes a second, in arrays of one size. */
public final class Drip {
    private static final int SIZE = 1000;
    private static final List<byte[]> KEPT = new ArrayList<>();
    private static final byte[][] RECENT = new byte[64][];

    private static void leak() {
        KEPT.add(new byte[SIZE - 16]);
    }

    private static void churn(int slot) {
        RECENT[slot % RECENT.length] = new byte[SIZE - 16];
    }

    public static void main(String[] args) throws InterruptedException {
        long threads = ManagementFactory.getThreadMXBean().getTotalStartedThreadCount();
        int leak = Integer.parseInt(args[1]);
        int garbage = Integer.parseInt(args[2]);
        long start = System.nanoTime();
        for (long tick = 0; tick < Long.parseLong(args[0]) * 1000; tick++) {
            for (int i = 0; i < leak; i++) {
                leak();
            }
            for (int i = 0; i < garbage; i++) {
                churn(i);
            }
            Thread.sleep(Math.max(0, tick - (System.nanoTime() - start) / 1_000_000));
        }
        System.out.println("leaked=" + (long) KEPT.size() * SIZE);
        System.out.println("started=" + (ManagementFactory.getThreadMXBean().getTotalStartedThreadCount() - threads));
    }
}
