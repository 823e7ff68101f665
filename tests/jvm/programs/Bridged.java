import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.function.LongConsumer;

/**
 * Gives the JVM's own recorder something to record: young collections, code to compile and, from JDK 11 on, numbered
 * events. It works from the first line of stdin until the next line or the end, and up to its very exit. If that line
 * is "halt", no shutdown hook runs.
 */
public final class Bridged {
    private static final Object[] survivors = new Object[64];
    private static volatile boolean working = true;
    private static long steps;

    private static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream()
                .mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    private static LongConsumer numbering() throws ReflectiveOperationException {
        if (System.getProperty("java.version").startsWith("1.")) {
            return number -> {};
        }
        return (LongConsumer) Class.forName("Numbered").getConstructor().newInstance();
    }

    private static void allocate(int index) {
        survivors[index % survivors.length] = new byte[1000];
    }

    private static void step(LongConsumer numbering) {
        for (int i = 0; i < 200; i++) {
            allocate(i);
        }
        numbering.accept(steps++);
    }

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        LongConsumer numbering = numbering();
        Thread worker = new Thread(() -> {
            while (working) {
                step(numbering);
                java.util.concurrent.locks.LockSupport.parkNanos(5_000_000);
            }
        });
        in.readLine();
        System.out.println("collections.before=" + collections());
        worker.start();
        boolean halt = "halt".equals(in.readLine());
        working = false;
        worker.join();
        for (long goal = collections() + 3; collections() < goal; ) {
            step(numbering);
        }
        System.out.println("collections.after=" + collections());
        System.out.println("steps=" + steps);
        if (halt) {
            Runtime.getRuntime().halt(0);
        }
    }
}
