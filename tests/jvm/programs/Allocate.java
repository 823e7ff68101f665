import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;

/**
 * Two sites take turns to allocate, and the program prints what each did. Arguments: the length in bytes of the first
 * site's arrays and of the second's, the KiB that each allocates in a turn, and the MiB that each allocates in all.
 */
public class Allocate {
    static volatile Object sink;

    static void first(int length, long count) {
        for (long i = 0; i < count; i++) {
            sink = new byte[length];
        }
    }

    static void second(int length, long count) {
        for (long i = 0; i < count; i++) {
            sink = new long[length / 8];
        }
    }

    @SuppressWarnings("deprecation")
    public static void main(String[] args) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long id = Thread.currentThread().getId();
        int[] lengths = {Integer.parseInt(args[0]), Integer.parseInt(args[1])};
        long turn = Long.parseLong(args[2]) << 10;
        long total = Long.parseLong(args[3]) << 20;
        long[] bytes = new long[2];
        long[] objects = new long[2];
        long start = System.nanoTime();
        for (long due = turn; due <= total; due += turn) {
            for (int site = 0; site < 2; site++) {
                long count = due / (lengths[site] + 16) - objects[site];
                long before = threads.getThreadAllocatedBytes(id);
                if (site == 0) {
                    first(lengths[site], count);
                } else {
                    second(lengths[site], count);
                }
                bytes[site] += threads.getThreadAllocatedBytes(id) - before;
                objects[site] += count;
            }
        }
        System.out.println("first.bytes=" + bytes[0] + "\nfirst.objects=" + objects[0]);
        System.out.println("second.bytes=" + bytes[1] + "\nsecond.objects=" + objects[1]);
        System.out.println("elapsed=" + (System.nanoTime() - start));
    }
}
