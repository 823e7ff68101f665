import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;

/**
 * Threads take turns at a monitor, and others at a lock, timing their waits, while yet others only wait for work.
 * Arguments: the turns of each thread; with a second one, it first waits for a line on stdin.
 */
public class Contend {
    static final class Account {}

    static final Account account = new Account();
    static final Lock lock = new ReentrantLock(true);
    static final AtomicLong monitorWait = new AtomicLong();
    static final AtomicLong lockWait = new AtomicLong();

    static void pause(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void useMonitor() {
        long start = System.nanoTime();
        synchronized (account) {
            monitorWait.addAndGet(System.nanoTime() - start);
            pause(1);
        }
    }

    static void useLock() {
        long start = System.nanoTime();
        lock.lock();
        lockWait.addAndGet(System.nanoTime() - start);
        pause(1);
        lock.unlock();
    }

    static List<Thread> crowd(ThreadFactory factory, int threads, int turns, Runnable turn) {
        List<Thread> crowd = new ArrayList<>();
        for (int i = 0; i < threads; i++) {
            crowd.add(factory.newThread(() -> {
                for (int j = 0; j < turns; j++) {
                    turn.run();
                    pause(1);
                }
            }));
        }
        crowd.forEach(Thread::start);
        return crowd;
    }

    static void waitLongFor(Lock held, Lock wanted) throws InterruptedException {
        held.lock();
        Thread waiter = new Thread(() -> {
            wanted.lock();
            wanted.unlock();
        });
        waiter.start();
        while (LockSupport.getBlocker(waiter) == null) {
            pause(1);
        }
        pause(150);
        held.unlock();
        waiter.join();
    }

    static void idle() throws Exception {
        for (ExecutorService pool : new ExecutorService[] {
                 Executors.newFixedThreadPool(1), Executors.newCachedThreadPool(), new ForkJoinPool(1)}) {
            pool.submit(() -> pause(20)).get();
            pause(110);
            pool.shutdown();
        }
        Lock own = new ReentrantLock();
        Condition never = own.newCondition();
        own.lock();
        never.await(110, TimeUnit.MILLISECONDS);
        new CountDownLatch(1).await(110, TimeUnit.MILLISECONDS);
        new Semaphore(0).tryAcquire(110, TimeUnit.MILLISECONDS);
        LockSupport.parkNanos(110_000_000);
        synchronized (own) {
            own.wait(110);
        }
    }

    static void contend(int turns) throws Exception {
        List<Thread> threads = crowd(Thread::new, 4, turns, Contend::useMonitor);
        threads.addAll(crowd(Thread::new, 4, turns, Contend::useLock));
        ReentrantReadWriteLock shared = new ReentrantReadWriteLock();
        waitLongFor(shared.writeLock(), shared.readLock());
        StampedLock stamped = new StampedLock();
        waitLongFor(stamped.asReadLock(), stamped.asWriteLock());
        idle();
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println("monitor=" + monitorWait + "\nlock=" + lockWait);
    }

    public static void main(String[] args) throws Exception {
        // So that the JVM has compiled its call of Unsafe.park().
        for (int i = 0; i < 20_000; i++) {
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park();
        }
        System.out.println("ready");
        if (args.length > 1) {
            System.in.read();
        }
        contend(Integer.parseInt(args[0]));
    }
}
