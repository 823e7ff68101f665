import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordedMethod;
import jdk.jfr.consumer.RecordedThread;
import jdk.jfr.consumer.RecordingFile;

/** PrintSamples FILE: a line of time, thread id, thread name and stack for each CPU sample. Far less than as JSON. */
public final class PrintSamples {
    public static void main(String[] args) throws IOException {
        try (RecordingFile file = new RecordingFile(Path.of(args[0])); PrintWriter out = new PrintWriter(System.out)) {
            while (file.hasMoreEvents()) {
                RecordedEvent event = file.readEvent();
                if (event.getEventType().getName().equals("jdk.ExecutionSample")) {
                    RecordedThread thread = event.getThread("sampledThread");
                    // A mark that stands for many short threads has none.
                    String who = thread == null ? "0\t" : thread.getOSThreadId() + "\t" + thread.getOSName();
                    out.println(event.getStartTime().toEpochMilli() + "\t" + who + "\t"
                            + String.join(";", rootFirst(event)));
                }
            }
        }
    }

    static Deque<String> rootFirst(RecordedEvent event) {
        Deque<String> names = new ArrayDeque<>();
        if (event.getStackTrace() != null) {
            for (RecordedFrame frame : event.getStackTrace().getFrames()) {
                RecordedMethod method = frame.getMethod();
                String owner = method.getType() == null ? "" : method.getType().getName();
                boolean bare = owner.isEmpty() || method.getName().startsWith("[");
                names.addFirst(bare ? method.getName() : owner + "." + method.getName());
            }
        }
        return names;
    }
}
