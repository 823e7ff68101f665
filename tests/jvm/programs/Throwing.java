import java.util.concurrent.atomic.AtomicLong;

/** Throwing SECONDS: makes exceptions at three sites on two threads, and prints how many each made. */
public final class Throwing {
    private static final AtomicLong[] COUNTS = {new AtomicLong(), new AtomicLong(), new AtomicLong()};

    static final class Refusal extends IllegalStateException {
        private static final long serialVersionUID = 1;

        Refusal() {
            this("a customer's secret");
        }

        Refusal(String message) {
            super(message);
        }
    }

    Throwing() {
        throw new Refusal();
    }

    private static void parse() {
        Integer.parseInt("a customer's secret");
    }

    private static void reflect() throws ClassNotFoundException {
        Class.forName("Missing", false, null);
    }

    private static void work(long end) {
        for (long i = 0; i < 1000 || System.nanoTime() < end; i++) {
            int site = i % 10 < 6 ? 0 : i % 10 < 9 ? 1 : 2;
            try {
                if (site == 0) {
                    new Throwing();
                } else if (site == 1) {
                    parse();
                } else {
                    reflect();
                }
            } catch (RuntimeException | ClassNotFoundException expected) {
                COUNTS[site].incrementAndGet();
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        Thread other = new Thread(() -> work(end));
        other.start();
        work(end);
        other.join();
        System.out.println("refused=" + COUNTS[0] + "\nparsed=" + COUNTS[1] + "\nreflected=" + COUNTS[2]);
    }
}
