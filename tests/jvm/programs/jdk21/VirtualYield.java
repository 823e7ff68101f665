/** VirtualYield CPU_SECONDS DEPTH [MEBIBYTES]: virtual threads that spin and yield, after the heap is filled so far. */
public final class VirtualYield {
    private static final int TURNS = 20_000;
    private static int frames;
    private static byte[][] ballast;

    public static void main(String[] args) throws InterruptedException {
        frames = Integer.parseInt(args[1]);
        ballast = new byte[args.length > 2 ? Integer.parseInt(args[2]) * 16 : 0][1 << 16];
        int[] naps = {0};
        // Once a collection has seen a thread's frames, they are thawed only a few at a time.
        VirtualLoad.run(200, Double.parseDouble(args[0]), VirtualYield::task, () -> {
            if (++naps[0] % 25 == 5) {
                System.gc();
            }
        });
    }

    private static void task() {
        descend(frames);
    }

    private static void descend(int depth) {
        if (depth > 1) {
            descend(depth - 1);
        } else {
            leaf();
        }
    }

    private static void leaf() {
        while (!VirtualLoad.done) {
            VirtualLoad.spin(TURNS);
            Thread.yield();
        }
    }
}
