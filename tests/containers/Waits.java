/**
 * Waits LIBRARY SECONDS: two threads make blocking system calls through JNI, with bursts of work in between. Prints how
 * many "calls" there were, and how many of them were "interrupted".
 */
public final class Waits {
    private static native void waitFor(int seconds, long[] counts);

    public static void main(String[] args) throws InterruptedException {
        System.load(args[0]);
        long[][] counts = new long[2][2];
        Thread other = new Thread(() -> waitFor(Integer.parseInt(args[1]), counts[1]));
        other.start();
        waitFor(Integer.parseInt(args[1]), counts[0]);
        other.join();
        System.out.println("calls=" + (counts[0][0] + counts[1][0]));
        System.out.println("interrupted=" + (counts[0][1] + counts[1][1]));
    }
}
