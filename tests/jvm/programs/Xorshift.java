import java.util.Arrays;

/** Hot loops whose machine code is known. Usage: Xorshift SECONDS SCENARIO... */
public class Xorshift {
    static volatile long sink;
    static volatile int choice;
    static final long[] FROM = new long[4096];
    static final long[] TO = new long[4096];

    static long next(long x) {
        x ^= x << 13; // first
        x ^= x >>> 7; // second
        x ^= x << 17; // third
        return x;
    }

    static long spin(long x) {
        for (int i = 0; i < 100_000; i++) {
            x = next(x); // call
        }
        return x;
    }

    /** The test forbids inlining this. */
    static long apart(long x) {
        return x * 31 + 7;
    }

    static long call(long x) {
        for (int i = 0; i < 2_000; i++) {
            x = apart(x) + System.nanoTime();
            System.arraycopy(FROM, 0, TO, 0, 100 + (int) (x & 63));
        }
        return x;
    }

    /** Compiled for one branch, thrown away when the other is first taken, and compiled again. */
    static long change(long x) {
        for (int i = 0; i < 10_000; i++) {
            x = choice == 0 ? x * 0x1111111 + (x >>> 9) : x * 0x2222223 + (x >>> 9);
        }
        return x;
    }

    static long perform(String name, long x) {
        switch (name) {
            case "spin":
                return spin(x);
            case "call":
                return call(x);
            default:
                choice = name.equals("before") ? 0 : 1;
                return change(x);
        }
    }

    public static void main(String[] args) {
        for (String name : Arrays.copyOfRange(args, 1, args.length)) {
            long end = Cpu.now() + (long) (Double.parseDouble(args[0]) * 1e9);
            while (Cpu.now() < end) {
                sink = perform(name, sink | 1);
            }
        }
    }
}
