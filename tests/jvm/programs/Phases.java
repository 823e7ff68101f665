import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;

/**
 * Prints "ready", then for each line "NAME SECONDS" uses that much CPU time under the method of that name (before
 * or during), and prints the nanoseconds as "NAME=N".
 */
public final class Phases {
    public static void main(String[] args) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        Spin.hot(1);
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            long nanos = (long) (Double.parseDouble(words[1]) * 1e9);
            long used = words[0].equals("before") ? before(nanos) : during(nanos);
            System.out.println(words[0] + "=" + used);
        }
    }

    private static long before(long nanos) {
        return Spin.hot(nanos);
    }

    private static long during(long nanos) {
        return Spin.hot(nanos);
    }
}
