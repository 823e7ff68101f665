import com.sun.source.util.JavacTask;
import com.sun.source.util.TaskEvent;
import com.sun.source.util.TaskListener;
import java.io.IOException;
import java.io.OutputStream;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** Compile FOLDER: javac compiles the tree again and again. An operation is one phase of one file or class. */
public final class Compile {
    public static void main(String[] args) throws IOException {
        List<Path> sources;
        try (Stream<Path> tree = Files.walk(Path.of(args[0]))) {
            sources = tree.filter(path -> path.toString().endsWith(".java")).sorted().toList();
        }
        Load.start(() -> {
            while (true) {
                work(sources);
            }
        });
        Load.serve();
    }

    private static void work(List<Path> sources) throws IOException {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        try (StandardJavaFileManager files = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8)) {
            JavacTask task = (JavacTask) compiler.getTask(Writer.nullWriter(), discarding(files), null,
                    List.of("-nowarn", "-proc:none"), null, files.getJavaFileObjectsFromPaths(sources));
            task.addTaskListener(new TaskListener() {
                @Override
                public void finished(TaskEvent event) {
                    Load.count(0, 1);
                }
            });
            if (!task.call()) {
                throw new IllegalStateException("the sources do not compile");
            }
        }
    }

    private static JavaFileManager discarding(JavaFileManager files) {
        return new ForwardingJavaFileManager<>(files) {
            @Override
            public JavaFileObject getJavaFileForOutput(Location location, String name, JavaFileObject.Kind kind,
                    FileObject source) {
                return new SimpleJavaFileObject(source.toUri(), kind) {
                    @Override
                    public OutputStream openOutputStream() {
                        return OutputStream.nullOutputStream();
                    }
                };
            }
        };
    }
}
