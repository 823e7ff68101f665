/** After a line of stdin, runs `true` with its argument so often that the JDK's recorder pools the command line. */
public final class Spawning {
    public static void main(String[] args) throws Exception {
        System.in.read();
        for (int i = 0; i < 4; i++) {
            new ProcessBuilder("true", args[0]).start().waitFor();
        }
    }
}
