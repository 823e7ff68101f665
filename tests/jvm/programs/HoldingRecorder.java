/** Takes the lock that Flight Recorder needs to set itself up, waits until the bridge is stuck on it, and exits. */
public final class HoldingRecorder {
    private static boolean bridgeIsBlocked() {
        return Thread.getAllStackTraces().keySet().stream()
                .anyMatch(thread -> thread.getName().contains("JFR bridge") && thread.getState() == Thread.State.BLOCKED);
    }

    public static void main(String[] args) throws Exception {
        synchronized (Class.forName("jdk.jfr.internal.PlatformRecorder", false, null)) {
            System.out.println("held=1");
            while (!bridgeIsBlocked()) {
                Thread.sleep(20);
            }
            System.exit(0);
        }
    }
}
