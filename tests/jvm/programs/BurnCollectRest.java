import java.lang.management.ManagementFactory;

/** Burns CPU under first(), collects the heap, rests, and burns CPU under second() in a thread of the given name. */
public class BurnCollectRest {
    static volatile Object sink;

    static void burn() {
        long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + 400_000_000L;
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end) {
            for (int i = 0; i < 10_000; i++) {
                sink = new long[8];
            }
        }
    }

    static void first() {
        burn();
    }

    static void second() {
        burn();
    }

    public static void main(String[] args) throws InterruptedException {
        first();
        System.gc();
        Thread.sleep(500);
        System.out.println("interval=" + System.currentTimeMillis());
        Thread.sleep(500);
        Thread thread = new Thread(BurnCollectRest::second, args[0]);
        thread.start();
        thread.join();
    }
}
