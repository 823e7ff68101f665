/** Spins under two names in turn, the second longer than the kernel's fifteen bytes and not ASCII. */
public final class Renamed {
    public static void main(String[] args) {
        Thread.currentThread().setName("first");
        before();
        Thread.currentThread().setName("second name, with caf\u00e9 and \ud83d\udd25");
        after();
    }

    private static void before() {
        Spin.hot(200_000_000);
    }

    private static void after() {
        Spin.hot(200_000_000);
    }
}
