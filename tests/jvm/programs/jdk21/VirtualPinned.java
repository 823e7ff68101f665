import java.util.concurrent.locks.LockSupport;

/** VirtualPinned SECONDS: a virtual thread that has been unmounted 40 frames deep, and then blocks its carrier. */
public final class VirtualPinned {
    private static long nanos;

    /** A class initialiser cannot be unmounted on any JDK. */
    private static final class Initialiser {
        static {
            Thread.yield();
            for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {
                LockSupport.parkNanos(end - System.nanoTime());
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        nanos = (long) (Double.parseDouble(args[0]) * 1e9);
        Thread thread = Thread.startVirtualThread(() -> descend(40));
        thread.join();
        System.out.println("id=" + thread.threadId());
    }

    private static void descend(int depth) {
        if (depth > 1) {
            descend(depth - 1);
        } else {
            Thread.yield();
            new Initialiser();
        }
    }
}
