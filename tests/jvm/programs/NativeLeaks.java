import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.Inflater;

/** Takes native memory, says how much of it is still held, and waits for a line. Arguments: a mode, then libraries. */
public class NativeLeaks {
    static final List<Object> held = new ArrayList<>();

    static native long leak(int turn);

    /** Writes to so many bytes from malloc(), and to as many from mmap(). */
    static native void fill(int size);

    static native void churn(int count);

    static native void freeEveryWay();

    static native void inOddPlaces();

    static native void freeInPlugin(String path, boolean deep);

    /** Large, because the error of an estimate falls with its bytes. */
    static long buffers() {
        held.add(ByteBuffer.allocateDirect(400_000));
        return 400_000;
    }

    static void inflaters() {
        held.add(new Inflater());
    }

    static void leakBesideInnocents() throws InterruptedException {
        long jni = 0, buffers = 0;
        for (int turn = 0; turn < 1000; turn++) {
            if (turn < 600) {
                for (int i = 0; i < 50; i++) {
                    jni += leak(50 * turn + i);
                }
            } else if (turn < 900) {
                buffers += buffers();
            } else {
                for (int i = 0; i < 10; i++) {
                    inflaters();
                }
            }
            churn(100);
            new Inflater().end();
            Thread.sleep(Integer.getInteger("pause", 1));
        }
        System.out.println("jni=" + jni + "\nbuffers=" + buffers);
    }

    static void freeAll(String plugin, boolean deep) throws InterruptedException {
        for (int turn = 0; turn < 10; turn++) {
            inOddPlaces();
            churn(10_000);
            Thread.sleep(20);
        }
        // Once the throttle has come to rest.
        Thread.sleep(500);
        freeEveryWay();
        freeInPlugin(plugin, false);
        freeInPlugin(plugin, deep);
        Thread.sleep(300);
        held.add(ByteBuffer.allocateDirect(16 << 20));
    }

    public static void main(String[] args) throws Exception {
        // This mode needs no library, and may go on to another program.
        if (args[0].equals("buffers")) {
            held.add(ByteBuffer.allocateDirect(64 << 20));
            Thread.sleep(1500);
            if (args.length > 1) {
                Class.forName(args[1]).getMethod("main", String[].class)
                        .invoke(null, (Object) Arrays.copyOfRange(args, 2, args.length));
            }
            return;
        }
        System.load(args[1]);
        if (args[0].equals("leak")) {
            leakBesideInnocents();
        } else if (args[0].equals("fill")) {
            System.in.read();
            fill(100 << 20);
            held.add(new byte[100 << 20]);
        } else {
            freeAll(args[2], Boolean.parseBoolean(args[3]));
        }
        // Younger blocks do not count.
        Thread.sleep(1100);
        System.out.println("done=1");
        System.in.read();
    }
}
