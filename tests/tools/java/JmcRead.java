import java.io.File;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.openjdk.jmc.common.IMCFrame;
import org.openjdk.jmc.common.IMCMethod;
import org.openjdk.jmc.common.IMCStackTrace;
import org.openjdk.jmc.common.item.IItem;
import org.openjdk.jmc.common.item.IItemIterable;
import org.openjdk.jmc.common.item.IMemberAccessor;
import org.openjdk.jmc.flightrecorder.JfrAttributes;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;

/** JmcRead FILE: prints each event as Mission Control parses it, as a collapsed stack whose root is its type. */
public final class JmcRead {
    public static void main(String[] args) throws Exception {
        for (IItemIterable events : JfrLoaderToolkit.loadEvents(new File(args[0]))) {
            IMemberAccessor<IMCStackTrace, IItem> stacks =
                    JfrAttributes.EVENT_STACKTRACE.getAccessor(events.getType());
            for (IItem event : events) {
                List<String> names = frameNames(stacks == null ? null : stacks.getMember(event));
                names.add(events.getType().getIdentifier());
                Collections.reverse(names);
                System.out.println(String.join(";", names) + " 1");
            }
        }
    }

    private static List<String> frameNames(IMCStackTrace stack) {
        List<String> names = new ArrayList<>();
        if (stack != null) {
            for (IMCFrame frame : stack.getFrames()) {
                IMCMethod method = frame.getMethod();
                names.add(method.getType().getFullName() + "." + method.getMethodName());
            }
        }
        return names;
    }
}
