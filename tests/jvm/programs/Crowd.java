import java.util.concurrent.locks.LockSupport;

/** So many parked threads that each wall sample stands for several, beside allocation and a contended monitor. */
public class Crowd {
    static volatile Object sink;

    static void work(long end) {
        while (System.nanoTime() < end) {
            synchronized (Crowd.class) {
                sink = new byte[1 << 16];
            }
        }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 2000; i++) {
            Thread idler = new Thread(null, () -> LockSupport.parkNanos(Long.MAX_VALUE), "idler", 1 << 18);
            idler.setDaemon(true);
            idler.start();
        }
        long end = System.nanoTime() + 500_000_000L;
        Thread rival = new Thread(() -> work(end));
        rival.start();
        work(end);
        rival.join();
    }
}
