import java.io.IOException;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** What the busy programs share: their threads, a count of operations that the harness can read, and their end. */
final class Load {
    interface Body {
        void run() throws Exception;
    }

    private static final int COUNTERS = 64;
    /** A cache line for each counter. */
    private static final int SPACING = 8;
    private static final LongBuffer OPERATIONS = map();

    private Load() {}

    private static LongBuffer map() {
        try (FileChannel file = FileChannel.open(Path.of("operations"), StandardOpenOption.CREATE_NEW,
                StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            return file.map(FileChannel.MapMode.READ_WRITE, 0, COUNTERS * SPACING * Long.BYTES)
                    .order(ByteOrder.nativeOrder()).asLongBuffer();
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Only one thread at a time may use a counter. */
    static void count(int counter, long operations) {
        OPERATIONS.put(counter * SPACING, OPERATIONS.get(counter * SPACING) + operations);
    }

    /** Runs the body on a thread whose name the harness knows. A failure on any thread ends the JVM. */
    static void start(Body body) {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        Thread.ofPlatform().name("load").daemon().start(() -> {
            try {
                body.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
    }

    /** Prints "ready", and exits at the end of the input. */
    static void serve() throws IOException {
        System.out.println("ready");
        System.in.read();
        System.exit(0);
    }
}
