import java.util.ArrayList;
import java.util.List;

/** Leaks from a thousand different stacks. */
public class ManySites {
    static final List<byte[]> kept = new ArrayList<>();

    static void descend(int path) {
        if (path == 1) {
            kept.add(new byte[32 * 1024 - 16]);
        } else if (path % 2 == 0) {
            descend(path / 2);
        } else {
            descend(path / 2);
        }
    }

    public static void main(String[] args) {
        for (int path = 1024; path < 2048; path++) {
            descend(path);
        }
        System.gc();
        System.out.println("leaked=" + kept.size() * 32 * 1024);
    }
}
