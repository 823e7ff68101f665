import java.io.IOException;

/** PartlyBusy: prints "ready", then uses about a quarter of a CPU under Spin.hot until its input ends. */
public final class PartlyBusy {
    public static void main(String[] args) throws IOException {
        Thread worker = new Thread(PartlyBusy::work, "partly busy");
        worker.setDaemon(true);
        worker.start();
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
    }

    static void work() {
        try {
            while (true) {
                Spin.hot(25_000_000);
                Thread.sleep(75);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
