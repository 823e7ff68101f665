import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** RunOut KIND...: runs out of each kind of memory once, in the method of that name, and goes on. */
public final class RunOut {
    private static final List<Object> KEPT = new ArrayList<>();

    private static void heap() {
        KEPT.add(new byte[200 << 20]);
    }

    /** The JVM throws an initialiser's error a second time. */
    private static final class Initialiser {
        static {
            heap();
        }
    }

    private static void objectArraySize() {
        KEPT.add(new Object[Integer.MAX_VALUE]);
    }

    private static void arraySize() {
        KEPT.add(new long[Integer.MAX_VALUE]);
    }

    private static void directBuffers() {
        KEPT.add(ByteBuffer.allocateDirect(100 << 20));
    }

    private static void threads() {
        new Thread(null, null, "huge", 1L << 60).start();
    }

    private static void metaspace() {
        while (true) {
            ClassLoader loader = new URLClassLoader(new URL[0]);
            KEPT.add(Proxy.newProxyInstance(loader, new Class<?>[] {java.sql.ResultSet.class}, (p, m, a) -> null));
        }
    }

    private static void negative() {
        KEPT.add(new long[-KEPT.size() - 1]);
    }

    public static void main(String[] args) {
        for (String kind : args) {
            try {
                switch (kind) {
                    case "heap":
                        heap();
                        break;
                    case "array_size":
                        arraySize();
                        break;
                    case "object_array_size":
                        objectArraySize();
                        break;
                    case "initialiser":
                        new Initialiser();
                        break;
                    case "direct_buffers":
                        directBuffers();
                        break;
                    case "threads":
                        threads();
                        break;
                    case "metaspace":
                        metaspace();
                        break;
                    default:
                        negative();
                }
            } catch (OutOfMemoryError | NegativeArraySizeException expected) {
                KEPT.clear();
                System.out.println(kind);
            }
        }
    }
}
