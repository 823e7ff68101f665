import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * IdleCrowd THREADS DEPTH [MILLIS]: parks that many threads that deep, prints "ready", and waits for the end of its
 * input. Then a thread named "busy" uses that much CPU time under Spin.hot.
 */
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
        if (args.length > 2) {
            long nanos = Long.parseLong(args[2]) * 1_000_000;
            Thread busy = new Thread(() -> System.out.println("hot=" + Spin.hot(nanos)), "busy");
            busy.start();
            busy.join();
            System.out.println("process=" + Cpu.ofProcess());
        }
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
