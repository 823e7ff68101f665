import java.io.IOException;

/** Gives CPU, wall, allocation and lock samples, and some collections, until its input ends. */
public final class EveryType {
    private static final Object LOCK = new Object();
    private static volatile Object sink;

    public static void main(String[] args) throws IOException {
        for (int i = 0; i < 2; i++) {
            Thread worker = new Thread(EveryType::work);
            worker.setDaemon(true);
            worker.start();
        }
        System.out.println("ready");
        System.in.read();
    }

    private static void work() {
        while (true) {
            compute();
            allocate();
            contend();
        }
    }

    private static void compute() {
        Spin.hot(5_000_000);
    }

    private static void allocate() {
        for (int i = 0; i < 1000; i++) {
            sink = new byte[4096];
        }
    }

    private static void contend() {
        synchronized (LOCK) {
            try {
                Thread.sleep(30);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }
    }
}
