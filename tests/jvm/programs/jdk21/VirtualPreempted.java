import java.util.concurrent.atomic.AtomicInteger;

/** VirtualPreempted ROUNDS: crowds of virtual threads, each with frames on the heap, find a monitor taken. */
public final class VirtualPreempted {
    private static final Object MONITOR = new Object();
    private static final AtomicInteger ARRIVED = new AtomicInteger();

    private static void contend() {
        ARRIVED.incrementAndGet();
        synchronized (MONITOR) {
            ARRIVED.decrementAndGet();
        }
    }

    private static void yieldFirst() {
        Thread.yield();
        contend();
    }

    public static void main(String[] args) throws InterruptedException {
        Thread[] threads = new Thread[2000];
        for (int round = 0; round < Integer.parseInt(args[0]); round++) {
            synchronized (MONITOR) {
                for (int i = 0; i < threads.length; i++) {
                    threads[i] = Thread.ofVirtual().start(VirtualPreempted::yieldFirst);
                }
                while (ARRIVED.get() < threads.length) {
                    Thread.sleep(1);
                }
            }
            for (Thread thread : threads) {
                thread.join();
            }
        }
    }
}
