import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** IdleCrowd THREADS DEPTH: parks that many threads that deep, prints "ready", and exits at the end of its input. */
public final class IdleCrowd {
    public static void main(String[] args) throws InterruptedException, IOException {
        int threads = Integer.parseInt(args[0]);
        int depth = Integer.parseInt(args[1]);
        CountDownLatch arrived = new CountDownLatch(threads);
        for (int i = 0; i < threads; i++) {
            Thread thread = new Thread(() -> descend(depth, arrived));
            thread.setDaemon(true);
            thread.start();
        }
        arrived.await();
        System.out.println("ready");
        System.in.read();
    }

    private static void descend(int depth, CountDownLatch arrived) {
        if (depth > 1) {
            descend(depth - 1, arrived);
            return;
        }
        arrived.countDown();
        while (true) {
            LockSupport.park();
        }
    }
}
