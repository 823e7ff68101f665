import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Supplier;
import java.util.logging.Level;

/**
 * Calls [SCENARIO...]: makes known numbers of calls. It does the scenarios that are named, then one for each line of input, and
 * prints "done N SCENARIO" after each.
 */
public final class Calls {
    private static final List<Object> KEPT = new ArrayList<>();
    private static volatile long sink;

    static final class Cart {
        static long total(long n) {
            return n * 31 + 7;
        }
    }

    static final class Item implements Supplier<String> {
        static {
            sink++;
        }

        Item(int weight) {
            sink += weight;
        }

        @Override
        public String get() {
            return "";
        }

        void add(int count) {
            sink += count;
        }

        void add(String name) {
            sink += name.length();
        }

        synchronized void fail() {
            throw new IllegalStateException();
        }

        static native void outside();
    }

    interface Priced {
        int price();

        default int tax() {
            return price() / 5;
        }
    }

    public static final class Plugin implements Runnable {
        private int runs;

        @Override
        public void run() {
            runs++;
        }
    }

    /** Like an OSGi bundle's, it leaves only java.* to others; or, if strict, only what its class is known to need. */
    static final class Isolating extends ClassLoader {
        private final boolean strict;

        Isolating(boolean strict) {
            super(null);
            this.strict = strict;
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (strict ? name.matches("java.lang.(Object|Runnable)") : name.startsWith("java.")) {
                return super.loadClass(name, resolve);
            }
            throw new ClassNotFoundException(name);
        }

        Runnable plugin() throws Exception {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            try (InputStream in = Calls.class.getResourceAsStream("Calls$Plugin.class")) {
                for (int next; (next = in.read()) >= 0;) {
                    bytes.write(next);
                }
            }
            return (Runnable) defineClass(null, bytes.toByteArray(), 0, bytes.size()).getConstructor().newInstance();
        }
    }

    static long often(long n) {
        return Cart.total(Cart.total(Cart.total(n)));
    }

    static long seldom(long n) {
        return Cart.total(n);
    }

    /** Three calls from often() for each from seldom(). */
    static void turns(long rounds) {
        long n = 0;
        for (long i = 0; i < rounds; i++) {
            n = seldom(often(n));
        }
        sink = n;
    }

    static void crowd(int size, long rounds) throws InterruptedException {
        Thread[] threads = new Thread[size];
        for (int i = 0; i < size; i++) {
            threads[i] = new Thread(() -> turns(rounds));
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    static void shapes() {
        Priced priced = () -> 10;
        BitSet bits = new BitSet();
        for (int i = 0; i < 100; i++) {
            Item item = new Item(i);
            Supplier<String> bridged = item;
            item.add(bridged.get());
            item.add(1);
            item.add(2);
            sink += priced.tax();
            bits.flip(i);
            sink += Level.parse("INFO").intValue();
            try {
                item.fail();
            } catch (IllegalStateException expected) {
                sink++;
            }
        }
    }

    static void plugins() {
        for (Object plugin : KEPT) {
            for (int i = 0; i < 100; i++) {
                ((Runnable) plugin).run();
            }
        }
    }

    static void memory() {
        System.gc();
        System.gc();
        long code = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().equals("Metaspace")) {
                System.out.println("metaspace=" + pool.getUsage().getUsed());
            } else if (pool.getName().startsWith("Code")) {
                code += pool.getUsage().getUsed();
            }
        }
        System.out.println("code=" + code);
    }

    private static void perform(String[] words) throws Exception {
        switch (words[0]) {
            case "turns": turns(Long.parseLong(words[1])); break;
            case "crowd": crowd(Integer.parseInt(words[1]), Long.parseLong(words[2])); break;
            case "shapes": shapes(); break;
            case "load": KEPT.add(new Isolating(false).plugin()); break;
            case "strict": KEPT.add(new Isolating(true).plugin()); break;
            case "plugins": plugins(); break;
            case "cipher": Class.forName("com.sun.crypto.provider.GHASH"); break;
            case "memory": memory(); break;
            default: Class.forName(words[0]).getMethod("run").invoke(null);
        }
    }

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        int done = 0;
        for (String line; (line = done < args.length ? args[done] : input.readLine()) != null;) {
            perform(line.split(" "));
            System.out.println("done " + ++done + " " + line);
        }
    }
}
