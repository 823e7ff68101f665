import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A scenario of Calls: 2,000 virtual threads, which each take 100 turns before they yield and 100 after. */
public final class VirtualCalls {
    public static void run() {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < 2000; i++) {
                threads.execute(VirtualCalls::task);
            }
        }
    }

    private static void task() {
        Calls.turns(100);
        yieldAndGoOn();
    }

    private static void yieldAndGoOn() {
        Thread.yield();
        Calls.turns(100);
    }
}
