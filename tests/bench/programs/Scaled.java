import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.function.LongUnaryOperator;

/**
 * Scaled THREADS DEPTH CLASSES: one thread calls each of that many classes in turn, from that deep, while that many
 * threads are parked as deep. An operation is one call.
 */
public final class Scaled {
    /** Copied under other names of the same length. */
    public static final class Step00000 implements LongUnaryOperator {
        @Override
        public long applyAsLong(long seed) {
            long value = seed;
            for (int i = 0; i < 2000; i++) {
                value = value * 6364136223846793005L + (value >>> 29) + i;
            }
            return value;
        }
    }

    private static final class Copier extends ClassLoader {
        LongUnaryOperator copy(String template, int number) throws ReflectiveOperationException {
            String text = template.replace("Step00000", "Step%05d".formatted(number));
            byte[] bytes = text.getBytes(StandardCharsets.ISO_8859_1);
            return (LongUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    private static volatile long sink;

    public static void main(String[] args) throws Exception {
        LongUnaryOperator[] steps = load(Integer.parseInt(args[2]));
        Load.start(() -> work(Integer.parseInt(args[1]), steps));
        IdleCrowd.main(args);
    }

    private static LongUnaryOperator[] load(int classes) throws IOException, ReflectiveOperationException {
        LongUnaryOperator[] steps = new LongUnaryOperator[classes];
        Copier copier = new Copier();
        try (InputStream file = Scaled.class.getResourceAsStream("Scaled$Step00000.class")) {
            String template = new String(file.readAllBytes(), StandardCharsets.ISO_8859_1);
            for (int i = 0; i < classes; i++) {
                steps[i] = copier.copy(template, i + 1);
            }
        }
        return steps;
    }

    private static void work(int depth, LongUnaryOperator[] steps) {
        if (depth > 1) {
            work(depth - 1, steps);
            return;
        }
        while (true) {
            for (LongUnaryOperator step : steps) {
                sink = step.applyAsLong(sink);
            }
            Load.count(0, steps.length);
        }
    }
}
