import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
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
    private static final int SPACING = 64;
    private static final ByteBuffer OPERATIONS = map();
    private static final VarHandle COUNTER =
            MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

    private Load() {}

    private static ByteBuffer map() {
        try (FileChannel file = FileChannel.open(Path.of("operations"), StandardOpenOption.CREATE_NEW,
                StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            return file.map(FileChannel.MapMode.READ_WRITE, 0, COUNTERS * SPACING);
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Threads that run at the same time had best use different counters. */
    static void count(long counter, long operations) {
        COUNTER.getAndAdd(OPERATIONS, (int) (counter % COUNTERS) * SPACING, operations);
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

    /** Prints "ready", passes each line on to the peers, and exits at the end of the input. */
    static void serve() throws IOException {
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            Peers.obey(line);
        }
        System.exit(0);
    }
}
