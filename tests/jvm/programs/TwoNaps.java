import java.util.concurrent.locks.LockSupport;

/**
 * TwoNaps [park]: a thread that uses next to no CPU time sleeps, or parks, in two places in turn. Prints the nanoseconds
 * of each.
 */
public final class TwoNaps {
    private static boolean parks;

    public static void main(String[] args) {
        parks = args.length > 0;
        new Thread(TwoNaps::nap).start();
    }

    private static void nap() {
        try {
            long start = System.nanoTime();
            first();
            long middle = System.nanoTime();
            second();
            long end = System.nanoTime();
            System.out.println("first=" + (middle - start) + "\nsecond=" + (end - middle));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static void first() throws InterruptedException {
        rest();
    }

    private static void second() throws InterruptedException {
        rest();
    }

    private static void rest() throws InterruptedException {
        if (parks) {
            LockSupport.parkNanos(1_000_000_000);
        } else {
            Thread.sleep(1000);
        }
    }
}
