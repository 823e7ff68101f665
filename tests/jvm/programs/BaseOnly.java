import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * BaseOnly SECONDS: needs java.base alone. Uses that much CPU time under BaseOnly.hot, prints its "pid", its "uid" and
 * the nanoseconds as "hot", and exits when its input ends.
 */
public final class BaseOnly {
    private static volatile long sink;

    public static void main(String[] args) throws IOException {
        System.out.println("pid=" + Files.readSymbolicLink(Paths.get("/proc/self")));
        System.out.println("uid=" + Files.getAttribute(Paths.get("/proc/self"), "unix:uid"));
        System.out.println("hot=" + hot((long) (Double.parseDouble(args[0]) * 1e9)));
        while (System.in.read() >= 0) {
            continue;
        }
    }

    private static long hot(long nanos) throws IOException {
        long start = cpuTime();
        long used;
        do {
            for (int i = 0; i < 1_000_000; i++) {
                sink += i;
            }
            used = cpuTime() - start;
        } while (used < nanos);
        return used;
    }

    private static long cpuTime() throws IOException {
        String stat = new String(Files.readAllBytes(Paths.get("/proc/thread-self/stat")), StandardCharsets.UTF_8);
        String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ");
        return (Long.parseLong(fields[11]) + Long.parseLong(fields[12])) * 10_000_000;
    }
}
