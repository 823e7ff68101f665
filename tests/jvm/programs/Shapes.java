import java.lang.reflect.Method;

/** Shapes KIND SECONDS: spends that much CPU time at the end of a stack of a known shape. */
public final class Shapes {
    private static volatile long sink;
    private static long deadline;

    public static void main(String[] args) throws Exception {
        long nanos = (long) (Double.parseDouble(args[1]) * 1e9);
        deadline = Cpu.now() + nanos;
        switch (args[0]) {
            case "lines":
                while (Cpu.now() < deadline) {
                    outer(); // line:main
                }
                break;
            case "deep":
                descend(2000, nanos / 2);
                descendFurther(3000, nanos / 2);
                break;
            case "initializer":
                Method method = Shapes.class.getDeclaredMethod("initialize");
                method.invoke(null);
                break;
            case "rethrowing":
                rethrowing();
                break;
            case "adapters":
                while (Cpu.now() < deadline) {
                    roots();
                }
                break;
            default:
                switching();
        }
    }

    private static void outer() {
        long value = sink;
        for (int i = 0; i < 10_000; i++) {
            value = middle(value); // line:outer
        }
        sink = value;
    }

    private static long middle(long value) {
        return inner(value) + 1; // line:middle
    }

    /** C1 keeps the line of a division, and C2 that of the shifts, on which the wait for it falls. */
    private static long inner(long value) {
        return (value = (value = Long.MAX_VALUE / (value | 1)) ^ value << 13) ^ value >>> 7; // line:inner
    }

    private static void descend(int depth, long nanos) {
        if (depth == 1) {
            Spin.hot(nanos);
        } else {
            descend(depth - 1, nanos);
        }
    }

    private static void descendFurther(int depth, long nanos) {
        if (depth == 1) {
            Spin.hot(nanos);
        } else {
            descendFurther(depth - 1, nanos);
        }
    }

    static void initialize() {
        sink = Lazy.VALUE;
    }

    /** Its initializer is called by the JVM, through an entry frame. */
    private static final class Lazy {
        static final long VALUE = Spin.hot(deadline - Cpu.now());
    }

    private interface Step {
        long apply(long value);
    }

    /** Stubs, adapters, prologues and exceptions: each helper is called from one place only. */
    private static void switching() {
        Step[] steps = {Shapes::add, Shapes::copy, Shapes::fail, Shapes::clock, Shapes::power};
        while (Cpu.now() < deadline) {
            for (int i = 0; i < 5000; i++) {
                sink = steps[i % steps.length].apply(i);
            }
        }
    }

    private static void roots() {
        for (int i = 0; i < 10_000; i++) {
            sink = (long) outerRoot(i);
        }
    }

    /** These two have frames of one size, so that either fits where the other was. */
    private static double outerRoot(double value) {
        return innerRoot(Math.sqrt(value));
    }

    private static double innerRoot(double value) {
        return Math.sqrt(Math.sqrt(value));
    }

    private static void rethrowing() {
        RuntimeException ready = new IllegalStateException();
        while (Cpu.now() < deadline) {
            for (int i = 0; i < 5000; i++) {
                sink = catchIt(ready, i);
            }
        }
    }

    private static long catchIt(RuntimeException ready, long value) {
        try {
            return value % 2 == 0 ? throwIt(ready) : value;
        } catch (IllegalStateException e) {
            return 0;
        }
    }

    private static long throwIt(RuntimeException ready) {
        throw ready;
    }

    private static long add(long value) {
        return value + 1;
    }

    private static long copy(long value) {
        byte[] bytes = new byte[600];
        System.arraycopy(bytes, 0, bytes, 7, 500 + (int) (value & 63));
        return bytes[3];
    }

    private static long fail(long value) {
        try {
            return value % 50 == 2 ? raise() : value;
        } catch (IllegalStateException e) {
            return 0;
        }
    }

    private static long raise() {
        throw new IllegalStateException();
    }

    private static long clock(long value) {
        return value + System.nanoTime();
    }

    private static long power(long value) {
        return (long) Math.pow(value, 1.3);
    }
}
