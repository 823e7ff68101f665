import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Holders SECONDS [virtual [all]]: ten threads take turns at a monitor, under which they compute, and ten at a lock, under
 * which they sleep. They do the like outside the locks too. Prints how long they waited for each.
 * With `all`, those at the monitor are virtual too, and sleep under it.
 */
public final class Holders {
    private static final Object MONITOR = new Object();
    private static final ReentrantLock LOCK = new ReentrantLock(true);
    private static final AtomicLong FOR_MONITOR = new AtomicLong();
    private static final AtomicLong FOR_LOCK = new AtomicLong();
    private static boolean sleepsUnderMonitor;

    private static void compute(long nanos) {
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {
            continue;
        }
    }

    private static void sleep(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void computeGuiltily() {
        compute(3_000_000);
    }

    private static void sleepGuiltily() {
        sleep(80);
    }

    private static void beInnocent() {
        compute(1_000_000);
        sleep(1);
    }

    private static void useMonitor() {
        long start = System.nanoTime();
        synchronized (MONITOR) {
            FOR_MONITOR.addAndGet(System.nanoTime() - start);
            if (sleepsUnderMonitor) {
                sleep(40);
            } else {
                computeGuiltily();
            }
        }
    }

    private static void useLock() {
        long start = System.nanoTime();
        LOCK.lock();
        try {
            FOR_LOCK.addAndGet(System.nanoTime() - start);
            sleepGuiltily();
        } finally {
            LOCK.unlock();
        }
    }

    private static ThreadFactory virtual() throws ReflectiveOperationException {
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        return (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    }

    public static void main(String[] args) throws Exception {
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        ThreadFactory forLock = args.length > 1 ? virtual() : Thread::new;
        sleepsUnderMonitor = args.length > 2;
        Thread[] threads = new Thread[20];
        for (int i = 0; i < threads.length; i++) {
            Runnable use = i % 2 == 0 ? Holders::useMonitor : Holders::useLock;
            Runnable work = () -> {
                while (System.nanoTime() < end) {
                    use.run();
                    beInnocent();
                }
            };
            threads[i] = i % 2 == 0 && args.length < 3 ? new Thread(work) : forLock.newThread(work);
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println("monitor=" + FOR_MONITOR + "\nlock=" + FOR_LOCK);
    }
}
