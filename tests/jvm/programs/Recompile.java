import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import javax.tools.ToolProvider;

/** Recompile SECONDS JAVAC-ARGUMENTS...: runs javac over and over for that long. */
public final class Recompile {
    public static void main(String[] args) {
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        String[] arguments = Arrays.copyOfRange(args, 1, args.length);
        int rounds = 0;
        do {
            ByteArrayOutputStream messages = new ByteArrayOutputStream();
            if (ToolProvider.getSystemJavaCompiler().run(null, messages, messages, arguments) != 0) {
                throw new IllegalStateException(messages.toString());
            }
            rounds++;
        } while (System.nanoTime() - end < 0);
        System.out.println("javac ran " + rounds + " times");
    }
}
