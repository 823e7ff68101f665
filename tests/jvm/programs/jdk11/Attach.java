import com.sun.tools.attach.VirtualMachine;

/** Attach PID AGENT OPTIONS: loads a native agent into a running JVM. */
public final class Attach {
    public static void main(String[] args) throws Exception {
        VirtualMachine target = VirtualMachine.attach(args[0]);
        target.loadAgentPath(args[1], args[2]);
        target.detach();
    }
}
