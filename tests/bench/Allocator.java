import java.util.Arrays;

/** Times batches of malloc() and free(). Arguments: the library, and how many batches. */
public class Allocator {
    static final int PAIRS = 200_000;

    static native void pairs(int count);

    public static void main(String[] args) {
        System.load(args[0]);
        long[] times = new long[Integer.parseInt(args[1])];
        for (int i = 0; i < times.length; i++) {
            long start = System.nanoTime();
            pairs(PAIRS);
            times[i] = System.nanoTime() - start;
        }
        Arrays.sort(times);
        System.out.println("pair=" + (double) times[times.length / 2] / PAIRS);
    }
}
