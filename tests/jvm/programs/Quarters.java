import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Quarters THREADS MICROS: runs that many threads, a few at a time. Each uses that much CPU time in Quarters.first, then in
 * Quarters.second, and so on, and naps in between. Prints the total of one method.
 */
public final class Quarters {
    private static final AtomicLong USED = new AtomicLong();
    private static volatile long sink;

    public static void main(String[] args) throws InterruptedException {
        long nanos = Long.parseLong(args[1]) * 1000;
        Thread[] threads = new Thread[16];
        for (int started = 0; started < Integer.parseInt(args[0]); started += threads.length) {
            for (int i = 0; i < threads.length; i++) {
                threads[i] = new Thread(() -> live(nanos));
                threads[i].start();
            }
            for (Thread thread : threads) {
                thread.join();
            }
        }
        System.out.println("each=" + USED.get() / 4);
    }

    private static void live(long nanos) {
        first(nanos);
        second(nanos);
        third(nanos);
        fourth(nanos);
    }

    private static void first(long nanos) {
        work(nanos);
    }

    private static void second(long nanos) {
        work(nanos);
    }

    private static void third(long nanos) {
        work(nanos);
    }

    private static void fourth(long nanos) {
        work(nanos);
    }

    /** The nap lets more than one tick find the thread, as preemption does on a busy machine. */
    private static void work(long nanos) {
        LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(4_000_000));
        long start = Cpu.now();
        while (Cpu.now() - start < nanos) {
            for (int i = 0; i < 1000; i++) {
                sink += i;
            }
        }
        USED.addAndGet(Cpu.now() - start);
    }
}
