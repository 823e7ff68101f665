import java.io.IOException;
import java.util.stream.Stream;

/**
 * Parent WAY COMMAND...: starts the command, then waits for all its processes, as a supervisor does, in one of two ways:
 * "children" waits for each child, and "descendants" first asks each descendant to end. Prints how many it found, uses
 * some CPU time under Spin.hot, and waits for the end of its input.
 */
public final class Parent {
    public static void main(String[] args) throws IOException {
        Process child = new ProcessBuilder(java.util.Arrays.copyOfRange(args, 1, args.length)).start();
        child.getInputStream().read();
        boolean stop = args[0].equals("descendants");
        Stream<ProcessHandle> found = stop ? ProcessHandle.current().descendants() : ProcessHandle.current().children();
        ProcessHandle[] processes = found.toArray(ProcessHandle[]::new);
        child.getOutputStream().close();
        for (ProcessHandle process : processes) {
            if (stop) {
                process.destroy();
            }
            process.onExit().join();
        }
        System.out.println("found=" + processes.length);
        System.out.println("hot=" + Spin.hot(300_000_000));
        System.in.read();
    }
}
