import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedStackTrace;
import jdk.jfr.consumer.RecordedThread;
import jdk.jfr.consumer.RecordingFile;

/**
 * PrintVirtualSamples FILE: for each sample, the event type, whether the thread is virtual, its Java id, the stack, and
 * how many frames at its top are inlined or the kernel's.
 */
public final class PrintVirtualSamples {
    public static void main(String[] args) throws IOException {
        Map<RecordedStackTrace, String> stacks = new IdentityHashMap<>();
        try (RecordingFile file = new RecordingFile(Path.of(args[0])); PrintWriter out = new PrintWriter(System.out)) {
            while (file.hasMoreEvents()) {
                RecordedEvent event = file.readEvent();
                RecordedThread thread = event.hasField("sampledThread") ? event.getThread("sampledThread") : null;
                if (thread != null) {
                    String stack = stacks.computeIfAbsent(
                            event.getStackTrace(),
                            unseen -> String.join(";", PrintSamples.rootFirst(event)) + "\t" + inlinedAtTop(unseen));
                    out.println(event.getEventType().getName() + "\t" + thread.isVirtual() + "\t"
                            + thread.getJavaThreadId() + "\t" + stack);
                }
            }
        }
    }

    private static long inlinedAtTop(RecordedStackTrace stack) {
        Set<String> kinds = Set.of("Inlined", "Kernel");
        return stack == null ? 0 : stack.getFrames().stream().takeWhile(top -> kinds.contains(top.getType())).count();
    }
}
