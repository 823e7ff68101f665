import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;

/** Calls native code that cannot be unwound, and whose frame still holds the frames of calls that have returned. */
public final class Leftovers {
    private static final MethodHandle OPAQUE = find();
    private static volatile int sink;

    private Leftovers() {}

    /** A critical call leaves no note of the last Java frame. */
    @SuppressWarnings("restricted")
    private static MethodHandle find() {
        SymbolLookup library = SymbolLookup.libraryLookup(Path.of(System.getProperty("library")), Arena.global());
        return Linker.nativeLinker()
                .downcallHandle(library.find("opaque").get(), FunctionDescriptor.ofVoid(), Linker.Option.critical(false));
    }

    private static void finished(int depth) {
        if (depth > 0) {
            finished(depth - 1);
        }
        sink++;
    }

    private static void turn() throws Throwable {
        finished(60);
        OPAQUE.invokeExact();
    }

    public static void main(String[] arguments) throws Throwable {
        while (Cpu.now() < 1_500_000_000L) {
            turn();
        }
    }
}
