import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;

/** Generated SECONDS: burns CPU and allocates under a lambda, a proxy and a reflective call. */
public final class Generated {
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        long nanos = (long) (Double.parseDouble(args[0]) * 1e9);
        Method burn = Generated.class.getMethod("burn", long.class);
        // Older JDKs generate an accessor class only for a method that is called often.
        for (int i = 0; i < 200; i++) {
            burn.invoke(null, 0L);
        }
        Class<?>[] interfaces = {Runnable.class};
        Object proxy = Proxy.newProxyInstance(
                Generated.class.getClassLoader(), interfaces, (self, method, none) -> burn.invoke(null, nanos));
        ((Runnable) proxy).run();
    }

    public static void burn(long nanos) {
        long end = cpuTime() + nanos;
        while (cpuTime() < end) {
            for (int i = 0; i < 1000; i++) {
                sink = Long.toBinaryString(end + i);
            }
        }
    }

    private static long cpuTime() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }
}
