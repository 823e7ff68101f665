/** Crash LIBRARY: dies of a segmentation fault in native code. */
public final class Crash {
    private static native void writeTo(long address);

    public static void main(String[] args) {
        System.load(args[0]);
        writeTo(8);
    }
}
