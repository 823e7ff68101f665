import java.io.IOException;
import java.util.concurrent.Semaphore;

/**
 * Swarm THREADS: that many virtual threads are alive at once. Each works and sleeps in turn, then ends and is replaced.
 * An operation is one such turn.
 */
public final class Swarm {
    private static final int TURNS = 10;
    private static final Catalogue CATALOGUE = new Catalogue(200);

    public static void main(String[] args) throws IOException {
        Semaphore room = new Semaphore(Integer.parseInt(args[0]));
        Load.start(() -> {
            while (true) {
                room.acquire();
                Thread.startVirtualThread(() -> live(room));
            }
        });
        Load.serve();
    }

    private static void live(Semaphore room) {
        try {
            for (int turn = 0; turn < TURNS; turn++) {
                work(turn);
                Thread.sleep(10);
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
        room.release();
    }

    private static void work(int turn) {
        if (CATALOGUE.search(turn).isEmpty()) {
            throw new IllegalStateException("nothing was found");
        }
        Load.count(Thread.currentThread().threadId(), 1);
    }
}
