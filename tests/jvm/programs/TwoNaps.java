/** TwoNaps: a thread that uses next to no CPU time sleeps in two places in turn. Prints the nanoseconds of each. */
public final class TwoNaps {
    public static void main(String[] args) {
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
        Thread.sleep(1000);
    }

    private static void second() throws InterruptedException {
        Thread.sleep(1000);
    }
}
