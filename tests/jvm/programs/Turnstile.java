import java.util.concurrent.locks.ReentrantLock;

/** The four threads of a pool queue for one lock, whose holder sleeps. */
public class Turnstile {
    private static final ReentrantLock LOCK = new ReentrantLock(true);

    static void pass() {
        for (int i = 0; i < 6; i++) {
            LOCK.lock();
            try {
                Thread.sleep(80);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            } finally {
                LOCK.unlock();
            }
        }
    }

    public static void main(String[] args) {
        for (int i = 1; i <= 4; i++) {
            new Thread(Turnstile::pass, "worker-" + i).start();
        }
    }
}
