import java.lang.ref.WeakReference;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;

/**
 * Leaks from a class that is then unloaded, amid much more garbage, and goes on making garbage under ever new names.
 * Arguments: the MiB to leak; with a second one, it goes on until there is a line on stdin.
 */
public class Leak {
    static final int LENGTH = 1008;
    static final List<Object> kept = new ArrayList<>();
    static volatile Object sink;

    /** Uses nothing but the JDK, so that a loader of its own can load it. */
    public static class Plugin {
        public static void leak(List<Object> into, int count) {
            for (int i = 0; i < count; i++) {
                into.add(new byte[LENGTH]);
            }
        }
    }

    static void churn(int count) {
        for (int i = 0; i < count; i++) {
            sink = new int[LENGTH / 4];
        }
    }

    static WeakReference<ClassLoader> plant(int mebibytes) throws Exception {
        URL[] path = {Leak.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            Class<?> plugin = loader.loadClass("Leak$Plugin");
            for (int i = 0; i < mebibytes; i++) {
                plugin.getMethod("leak", List.class, int.class).invoke(null, kept, 1024);
                churn(3 * 1024);
            }
            return new WeakReference<>(loader);
        }
    }

    /** Each proxy class has a name of its own, and is on the stack while garbage is made. */
    static void churnUnderNewName() {
        ClassLoader loader = new URLClassLoader(new URL[0]);
        Object proxy = Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (p, m, a) -> {
            churn(64);
            return null;
        });
        ((Runnable) proxy).run();
    }

    public static void main(String[] args) throws Exception {
        WeakReference<ClassLoader> loader = plant(Integer.parseInt(args[0]));
        System.gc();
        System.out.println("leaked=" + kept.size() * (LENGTH + 16L) + "\nobjects=" + kept.size());
        while (System.in.available() == 0 && args.length > 1) {
            churnUnderNewName();
            Thread.sleep(1);
        }
        System.gc();
        System.out.println("unloaded=" + (loader.get() == null ? 1 : 0));
        churn(20 * 1024);
    }
}
