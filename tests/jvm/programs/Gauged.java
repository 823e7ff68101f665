import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;

/** Works as PartlyBusy does. For its Nth line of input it collects, and prints the code cache's use as "codeN=KIB". */
public final class Gauged {
    public static void main(String[] args) throws IOException {
        Thread worker = new Thread(PartlyBusy::work);
        worker.setDaemon(true);
        worker.start();
        codeBytes();
        System.out.println("ready");
        for (int line = 1; System.in.read() >= 0; line++) {
            System.out.println("code" + line + "=" + codeBytes() / 1024);
        }
    }

    private static long codeBytes() {
        // From JDK 20 on, only a collection frees the code that a retransformation has made invalid.
        for (int i = 0; i < 3; i++) {
            System.gc();
        }
        long used = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            used += pool.getName().startsWith("Code") ? pool.getUsage().getUsed() : 0;
        }
        return used;
    }
}
