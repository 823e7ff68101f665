/** Starts and exits. */
public final class Empty {
    public static void main(String[] args) {}
}
