import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;

/** Collect: for each line of input, asks for that many collections, then prints each collector's count and "done". */
public final class Collect {
    static volatile Object sink;

    public static void main(String[] args) throws IOException {
        for (String name : new String[] {"java.runtime.name", "java.runtime.version"}) {
            System.out.println(name + " " + System.getProperty(name));
        }
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            for (int i = Integer.parseInt(line); i > 0; i--) {
                for (int j = 0; j < 200; j++) {
                    sink = new byte[64 * 1024];
                }
                System.gc();
            }
            for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
                System.out.println(collector.getName() + "=" + collector.getCollectionCount());
            }
            System.out.println("done");
        }
    }
}
