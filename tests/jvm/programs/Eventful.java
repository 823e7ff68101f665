import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;
import javax.management.ObjectName;

/** Obeys each line of stdin, and answers "done LINE". It is also a Java agent, so that it can redefine a class. */
public final class Eventful {
    private static Instrumentation instrumentation;
    private static volatile int sink;

    private Eventful() {}

    static final class Guest {}

    static final class Loader extends ClassLoader {
        Loader(byte[] bytes) {
            defineClass(null, bytes, 0, bytes.length);
        }
    }

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            obey(line.split(" "));
            System.out.println("done " + line);
        }
    }

    private static void obey(String[] words) throws Exception {
        switch (words[0]) {
            case "gc":
                System.gc();
                break;
            case "dump":
                for (int i = Integer.parseInt(words[1]); i > 0; i--) {
                    Thread.getAllStackTraces();
                }
                break;
            case "thread":
                Thread thread = new Thread(words[1]);
                thread.start();
                thread.join();
                break;
            case "load":
                new Loader(guest());
                break;
            case "redefine":
                instrumentation.redefineClasses(new ClassDefinition(Guest.class, guest()));
                break;
            case "trap":
                for (int i = 0; i < 50_000; i++) {
                    sink = surprised(i);
                }
                sink = surprised(-1);
                break;
            case "log":
                String[] signature = {String[].class.getName()};
                Object[] arguments = {new String[] {words[1]}};
                ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
                System.out.println(
                        ManagementFactory.getPlatformMBeanServer().invoke(commands, "vmLog", arguments, signature));
                break;
            default:
                throw new IllegalArgumentException(words[0]);
        }
    }

    static int surprised(int number) {
        if (number < 0) {
            return sink * 31 + Integer.toString(number).length();
        }
        return number + 1;
    }

    private static byte[] guest() throws Exception {
        return Files.readAllBytes(Paths.get(Eventful.class.getResource("Eventful$Guest.class").toURI()));
    }
}
