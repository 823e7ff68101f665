import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/**
 * Steps LIBRARY STEP...: takes each step in turn and prints "done STEP". A step is seconds of CPU time to use under
 * Spin.hot, whose sum is printed as "hot=N"; "wait" for a line of input; "faults", which the JVM handles through
 * SIGSEGV; "halt"; or the name of a function in the library, which must be built with steps.h.
 */
public final class Steps {
    private static native void call(String library, String function);

    public static void main(String[] args) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        long hot = 0;
        System.load(args[0]);
        for (int i = 1; i < args.length; i++) {
            if (Character.isDigit(args[i].charAt(0))) {
                hot += Spin.hot((long) (Double.parseDouble(args[i]) * 1e9));
                System.out.println("hot=" + hot);
            } else if (args[i].equals("wait")) {
                input.readLine();
            } else if (args[i].equals("faults")) {
                for (int round = 0; round < 5; round++) {
                    overflowStack();
                }
            } else if (args[i].equals("halt")) {
                Runtime.getRuntime().halt(3);
            } else {
                call(args[0], args[i]);
            }
            System.out.println("done " + args[i]);
        }
    }

    static int overflowStack() {
        try {
            return descend();
        } catch (StackOverflowError expected) {
            return 0;
        }
    }

    private static int descend() {
        return descend() + 1;
    }
}
