/** Rebound SECONDS: copies arrays in one long call, whose site another thread binds to another class meanwhile. */
public final class Rebound {
    private static final int[] FROM = new int[100_000], TO = new int[100_000];
    private static volatile boolean started, done;

    private interface Task {
        void run(boolean lasts);
    }

    private static final class Copying implements Task {
        @Override
        public void run(boolean lasts) {
            while (lasts && !done) {
                started = true;
                System.arraycopy(FROM, 0, TO, 0, FROM.length);
            }
        }
    }

    private static final class Idle implements Task {
        @Override
        public void run(boolean lasts) {}
    }

    private static void dispatch(Task task, boolean lasts) {
        task.run(lasts);
    }

    private static void repeat(Task task, int times) {
        for (int i = 0; i < times; i++) {
            task.run(false);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Task copying = new Copying(), idle = new Idle();
        // So that the copy is linked before it is compiled.
        System.arraycopy(FROM, 0, TO, 0, 1);
        repeat(idle, 50_000);
        // Enough for the first compiler, and not for the second.
        for (int i = 0; i < 1000; i++) {
            dispatch(copying, false);
        }
        Thread copier = new Thread(() -> dispatch(copying, true), "copier");
        copier.start();
        while (!started) {
            Thread.sleep(1);
        }
        // The second compiler replaces the code that is running, and a collection then clears the call to it.
        repeat(copying, 50_000);
        System.gc();
        for (int i = 0; i < 10; i++) {
            dispatch(idle, false);
        }
        Thread.sleep((long) (Double.parseDouble(args[0]) * 1000));
        done = true;
        copier.join();
    }
}
