import java.io.IOException;
import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.stream.Stream;

/** Links, and so verifies, each class of the JDK. Prints "linked=N". */
public final class LinkAll {
    private static int linked;

    public static void main(String[] args) throws IOException {
        Path jar = Paths.get(System.getProperty("java.home"), "lib", "rt.jar");
        boolean modular = !Files.exists(jar);
        Path root = modular ? FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules")
                            : FileSystems.newFileSystem(jar, (ClassLoader) null).getPath("/");
        try (Stream<Path> paths = Files.walk(root)) {
            paths.filter(path -> path.toString().endsWith(".class"))
                .map(path -> path.subpath(modular ? 2 : 0, path.getNameCount()).toString())
                .map(file -> file.substring(0, file.length() - ".class".length()).replace('/', '.'))
                .forEach(LinkAll::link);
        }
        System.out.println("linked=" + linked);
    }

    private static void link(String name) {
        try {
            Class.forName(name, false, ClassLoader.getSystemClassLoader()).getDeclaredConstructors();
            linked++;
        } catch (ClassNotFoundException | NoClassDefFoundError outsideTheResolvedModules) {
            return;
        }
    }
}
