import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** Makes garbage, and exits straight after a pause that has not looked at it. The argument names the scenario. */
public final class Litter {
    private static final List<byte[]> KEPT = new ArrayList<>();
    private static volatile Object sink;

    private Litter() {}

    private static long count(String name) {
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            if (collector.getName().equals(name)) {
                return collector.getCollectionCount();
            }
        }
        throw new IllegalArgumentException(name);
    }

    private static void keep() {
        for (int i = 0; i < 2048; i++) {
            KEPT.add(new byte[4096]);
        }
    }

    private static void small(int arrays) {
        for (int i = 0; i < arrays; i++) {
            sink = new byte[4096];
        }
        sink = null;
    }

    private static void large() {
        for (int i = 0; i < 8; i++) {
            sink = new Object[1 << 19];
        }
        sink = null;
    }

    /** The garbage is made between the young collection that starts G1's marking, and its Remark. */
    private static void duringMarking() throws InterruptedException {
        long before = count("G1 Young Generation");
        Thread marking = new Thread(System::gc);
        marking.start();
        while (count("G1 Young Generation") == before) {
            Thread.yield();
        }
        small(4096);
        marking.join();
    }

    public static void main(String[] arguments) throws InterruptedException {
        // Before JDK 25, HotSpot samples nothing in the allocation buffer that main had as the agent started.
        small(2048);
        keep();
        if (arguments[0].equals("marking")) {
            // Something for the marking to take its time over.
            Object[] chain = null;
            for (int i = 0; i < 3_000_000; i++) {
                chain = new Object[] {chain};
            }
            duringMarking();
            sink = chain;
        } else if (arguments[0].equals("large")) {
            large();
            for (long before = count("G1 Young Generation"); count("G1 Young Generation") == before; ) {
                small(1);
            }
        } else {
            small(16384);
            System.gc();
            small(4096);
        }
    }
}
