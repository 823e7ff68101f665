import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** What the programs with virtual threads share. */
final class VirtualLoad {
    static volatile boolean done;
    static volatile long sink;

    private VirtualLoad() {}

    /** Runs the task on each of many virtual threads until their carriers have used this much CPU time. */
    static void run(int threads, double cpuSeconds, Runnable task, Runnable meanwhile) throws InterruptedException {
        List<Thread> started = new ArrayList<>();
        for (int i = 0; i < threads; i++) {
            started.add(Thread.startVirtualThread(task));
        }
        System.out.println("running");
        List<Thread> carriers = carriers();
        for (int turn = 1; cpuTime(carriers) < cpuSeconds * 1e9; turn++) {
            Thread.sleep(20);
            meanwhile.run();
            if (Integer.bitCount(turn) == 1) {
                carriers = carriers();
            }
        }
        done = true;
        for (Thread thread : started) {
            thread.join();
        }
        started.forEach(thread -> System.out.println("virtual " + thread.threadId()));
        carriers().forEach(thread -> System.out.println("carrier " + thread.threadId()));
    }

    static void spin(int turns) {
        long value = sink;
        for (int i = 0; i < turns; i++) {
            value = (value ^ value >>> 7) * 0x9e3779b97f4a7c15L + i;
        }
        sink = value;
    }

    private static List<Thread> carriers() {
        return Thread.getAllStackTraces().keySet().stream().filter(t -> t.getName().contains("-worker-")).toList();
    }

    private static long cpuTime(List<Thread> threads) {
        return threads.stream().mapToLong(t -> ManagementFactory.getThreadMXBean().getThreadCpuTime(t.threadId())).sum();
    }
}
