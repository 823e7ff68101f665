import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Workers AT_ONCE TOTAL MILLIS: runs TOTAL threads that each use that much CPU time under Workers.work. */
public final class Workers {
    private static final AtomicLong USED = new AtomicLong();
    private static volatile long sink;

    public static void main(String[] args) throws InterruptedException {
        int atOnce = Integer.parseInt(args[0]);
        int total = Integer.parseInt(args[1]);
        long nanos = (long) (Double.parseDouble(args[2]) * 1e6);
        long start = System.nanoTime();
        System.out.println("ready");
        for (int started = 0; started < total; started += atOnce) {
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < atOnce; i++) {
                Thread thread = new Thread(() -> work(nanos), "worker");
                thread.start();
                threads.add(thread);
            }
            for (Thread thread : threads) {
                thread.join();
            }
        }
        System.out.println("work=" + USED.get());
        System.out.println("elapsed=" + (System.nanoTime() - start));
        System.out.println("process=" + Cpu.ofProcess());
    }

    private static void work(long nanos) {
        long start = Cpu.now();
        long state = start | 1;
        while (Cpu.now() - start < nanos) {
            for (int i = 0; i < 20_000; i++) {
                state = state * 31 + (state >>> 7);
            }
        }
        sink = state;
        USED.addAndGet(Cpu.now() - start);
    }
}
