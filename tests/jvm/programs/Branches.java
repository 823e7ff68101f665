/** Allocates one array at the end of each of 2^args[0] distinct stacks, half of which end in left(). */
public class Branches {
    static volatile Object sink;

    static void left(int path) {
        if (path == 1) {
            sink = new Branches[0];
        } else if (path % 2 == 0) {
            left(path / 2);
        } else {
            right(path / 2);
        }
    }

    static void right(int path) {
        if (path == 1) {
            sink = new Branches[0];
        } else if (path % 2 == 0) {
            left(path / 2);
        } else {
            right(path / 2);
        }
    }

    public static void main(String[] args) {
        int count = 1 << Integer.parseInt(args[0]);
        for (int path = count; path < 2 * count; path++) {
            left(path);
        }
    }
}
