/** Foreigner LIBRARY: has native code start a thread of its own, and waits for it. */
public final class Foreigner {
    public static void main(String[] args) {
        System.load(args[0]);
        runThread();
    }

    private static native void runThread();
}
