package ringprof.otel;

import ringprof.agent.ThreadContext;

/** Whether ringprof is there. When it starts after this jar, it finds this class by name and calls connect(). */
final class Agent {
    private static final int PROTOCOL = 1;

    private static volatile boolean connected;

    private Agent() {}

    static boolean isConnected() {
        return connected;
    }

    static synchronized void connect() {
        try {
            // The JVM would remember a failed reference to the class for good, but not a failed search.
            Class.forName("ringprof.agent.ThreadContext", false, null);
            connected = ThreadContext.open(PROTOCOL);
        } catch (ClassNotFoundException | LinkageError | RuntimeException absent) {
            connected = false;
        }
    }
}
