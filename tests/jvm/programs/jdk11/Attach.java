import com.sun.tools.attach.AgentLoadException;
import com.sun.tools.attach.VirtualMachine;

/** Attach PID AGENT OPTIONS: loads a native agent into a running JVM. */
public final class Attach {
    public static void main(String[] args) throws Exception {
        VirtualMachine target = VirtualMachine.attach(args[0]);
        try {
            target.loadAgentPath(args[1], args[2]);
        } catch (AgentLoadException e) {
            // A newer JDK takes JDK 8's report of success for a failure.
            if (!e.getMessage().matches("(.*: )?0")) {
                throw e;
            }
        }
        target.detach();
    }
}
