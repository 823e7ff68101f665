import java.io.IOException;

/** Prints "ready" with a thread already waiting, and on a line of input has that thread and a new one spin. */
public final class Attached {
    public static void main(String[] args) throws InterruptedException {
        Thread old = new Thread(Attached::old, "old");
        old.start();
        old.join();
        Thread young = new Thread(Attached::young, "young");
        young.start();
        young.join();
    }

    private static void old() {
        System.out.println("ready");
        try {
            System.in.read();
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
        System.out.println("old=" + Spin.hot(500_000_000));
    }

    private static void young() {
        System.out.println("young=" + Spin.hot(500_000_000));
    }
}
