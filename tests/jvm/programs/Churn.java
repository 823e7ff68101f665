import java.util.ArrayDeque;
import java.util.Deque;

/** Allocates MEGABYTES, keeping the last few for a while, with a System.gc() and some thread dumps on the way. */
public final class Churn {
    private static final int KEPT_KILOBYTES = 12 * 1024;

    private Churn() {}

    public static void main(String[] args) {
        int megabytes = Integer.parseInt(args[0]);
        Deque<byte[]> kept = new ArrayDeque<>();
        for (int i = 0; i < megabytes * 1024; i++) {
            kept.add(new byte[1000]);
            if (kept.size() > KEPT_KILOBYTES) {
                kept.remove();
            }
            if (i % (16 * 1024) == 0) {
                Thread.getAllStackTraces();
            }
            if (i == megabytes * 512) {
                System.gc();
            }
        }
    }
}
