import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Shop WORK [SECONDS]: an application for the guest. It prints what it measured as "name=number", and "done".
 *
 * <p>"work" uses SECONDS of CPU time under Shop.checkout, and then rests until it is stopped. "rest" only rests. "leak"
 * works a tenth of the time and keeps native memory until it is killed, and prints "hot" and "now" at each step.
 */
public final class Shop {
    private static final List<ByteBuffer> RECEIPTS = new ArrayList<>();

    public static void main(String[] args) throws InterruptedException {
        // Spin starts up outside checkout, where that would not be measured.
        Spin.hot(0);
        System.out.println("ready");
        if (args[0].equals("leak")) {
            leak();
        } else if (args[0].equals("work")) {
            System.out.println("hot=" + checkout(Long.parseLong(args[1]) * 1_000_000_000));
        }
        System.out.println("done");
        Thread.sleep(Long.MAX_VALUE);
    }

    private static void leak() throws InterruptedException {
        for (long hot = 0; ; ) {
            keepReceipts();
            hot += checkout(20_000_000);
            System.out.println("hot=" + hot + "\nnow=" + System.currentTimeMillis());
            Thread.sleep(180);
        }
    }

    private static void keepReceipts() {
        for (int i = 0; i < 8; i++) {
            RECEIPTS.add(ByteBuffer.allocateDirect(64 << 10));
        }
    }

    private static long checkout(long nanos) {
        return Spin.hot(nanos);
    }
}
