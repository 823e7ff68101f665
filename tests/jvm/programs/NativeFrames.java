import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Random;
import java.util.zip.Deflater;

/**
 * NativeFrames LIBRARY SECONDS PART...: runs the parts briefly and over and over, until a line arrives on stdin. Then
 * it gives each part that much CPU time under NativeFrames.measured. With -Ddelete=true it deletes the library
 * once it is loaded.
 */
public final class NativeFrames {
    private static native void spin(long nanos);

    private static native void descend(int depth, long nanos);

    private static native void readClock(long nanos);

    private static native void callThroughPlt(long nanos);

    public static void main(String[] args) throws IOException {
        System.load(args[0]);
        if (Boolean.getBoolean("delete")) {
            Files.delete(Paths.get(args[0]));
        }
        while (System.in.available() == 0) {
            runParts(args, 20_000_000);
        }
        measured(args);
    }

    private static void measured(String[] args) {
        runParts(args, (long) (Double.parseDouble(args[1]) * 1e9));
    }

    private static void runParts(String[] args, long nanos) {
        for (int i = 2; i < args.length; i++) {
            switch (args[i]) {
                case "spin": spin(nanos); break;
                case "descend": descend(1, nanos); break;
                case "readClock": readClock(nanos); break;
                case "callThroughPlt": callThroughPlt(nanos); break;
                case "deflate": deflate(nanos); break;
                default: throw new IllegalArgumentException(args[i]);
            }
        }
    }

    private static void calledBack(int depth, long nanos) {
        if (depth > 0) {
            descend(depth - 1, nanos);
        } else {
            Spin.hot(nanos);
        }
    }

    private static void deflate(long nanos) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        byte[] input = new byte[1 << 16];
        byte[] output = new byte[1 << 17];
        Random random = new Random(1);
        for (int i = 0; i < input.length; i++) {
            input[i] = (byte) random.nextInt(8);
        }
        Deflater deflater = new Deflater(Deflater.BEST_COMPRESSION);
        for (long end = threads.getCurrentThreadCpuTime() + nanos; threads.getCurrentThreadCpuTime() < end; ) {
            deflater.reset();
            deflater.setInput(input);
            deflater.finish();
            deflater.deflate(output);
        }
        deflater.end();
    }
}
