/** Spells a number in the stack, so that a sample says by itself which request it belongs to. */
final class Spelled {
    private static final int BITS = 24;

    static volatile Object sink;

    private Spelled() {}

    /** Below this frame comes one() or zero() for each bit, the highest first, and then the work. */
    static void run(int number, Runnable work) {
        next(number, BITS, work);
    }

    private static void next(int number, int bits, Runnable work) {
        if (bits == 0) {
            work.run();
        } else if ((number >> (bits - 1) & 1) == 1) {
            one(number, bits - 1, work);
        } else {
            zero(number, bits - 1, work);
        }
    }

    private static void one(int number, int bits, Runnable work) {
        next(number, bits, work);
    }

    private static void zero(int number, int bits, Runnable work) {
        next(number, bits, work);
    }

    /** Computes and allocates. */
    static void burn(int rounds) {
        long value = 1;
        for (int round = 0; round < rounds; round++) {
            for (int i = 0; i < 2000; i++) {
                value = value * 6364136223846793005L + (value >>> 29);
            }
            sink = new long[256 + (int) (value & 1)];
        }
    }

    static void sleep(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
