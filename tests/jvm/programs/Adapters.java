/** Adapters SECONDS: goes in and out of the interpreter, provided that no method named interpreted* is compiled. */
public final class Adapters {
    private static int sink;

    public static void main(String[] args) {
        long deadline = Cpu.now() + (long) (Double.parseDouble(args[0]) * 1e9);
        while (Cpu.now() < deadline) {
            interpretedLoop();
        }
    }

    private static void interpretedLoop() {
        for (int i = 0; i < 10_000; i++) {
            staysCompiled(6);
            sink = manyArguments(i, i, i, i, i, i, i, i, i, i);
            staysCompiled(6);
            // One more word on the interpreter's stack gives it the other alignment.
            sink += manyArguments(i, i, i, i, i, i, i, i, i, i);
            callsInterpreter(i);
        }
    }

    /** Leaves return addresses where the adapter of the next call makes room for its arguments. */
    private static void staysCompiled(int depth) {
        if (depth > 0) {
            staysCompiled(depth - 1);
        }
    }

    private static int manyArguments(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) {
        return a + b + c + d + e + f + g + h + i + j;
    }

    private static void callsInterpreter(int value) {
        sink = interpretedLeaf(value);
    }

    private static int interpretedLeaf(int value) {
        return value + 1;
    }
}
