/** A scenario of Calls, with the agent of transformer.c: has that retransform Cart, and prints what has become of it. */
public final class Neighbourly {
    private static native void retransform(Class<?> cart);

    private static native int codeSize(Class<?> cart);

    public static void run() {
        System.out.println("size=" + codeSize(Calls.Cart.class));
        System.out.println("total=" + Calls.Cart.total(1));
        retransform(Calls.Cart.class);
    }
}
