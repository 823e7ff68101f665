import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.function.LongConsumer;

/**
 * Unloading COUNT MILLIS: runs that many short-lived classes, each for that much CPU time. They differ only in their
 * names, so each tends to get the addresses of one just unloaded. Class N runs on a thread named N.
 */
public final class Unloading {
    public static void main(String[] args) throws Exception {
        String template = new String(read("Unloading$Job00000.class"), StandardCharsets.ISO_8859_1);
        long nanos = (long) (Double.parseDouble(args[1]) * 1e6);
        for (int i = 1; i <= Integer.parseInt(args[0]); i++) {
            String number = String.format("%05d", i);
            byte[] bytes = template.replace("00000", number).getBytes(StandardCharsets.ISO_8859_1);
            Thread.currentThread().setName(number);
            ((LongConsumer) new Loader().define(bytes).getConstructor().newInstance()).accept(nanos);
            if (i % 4 == 0) {
                System.gc();
            }
        }
        System.out.println("unloaded=" + ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }

    private static byte[] read(String resource) throws IOException {
        try (InputStream in = Unloading.class.getResourceAsStream(resource)) {
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            for (int next; (next = in.read()) >= 0; ) {
                out.write(next);
            }
            return out.toByteArray();
        }
    }

    public static long cpuTime() {
        return Cpu.now();
    }

    private static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    public static final class Job00000 implements LongConsumer {
        private long state = 1;

        public Job00000() {}

        @Override
        public void accept(long nanos) {
            for (long end = cpuTime() + nanos; cpuTime() < end; ) {
                step00000();
            }
        }

        void step00000() {
            for (int i = 0; i < 3000; i++) {
                state = state * 31 + i;
            }
        }
    }
}
