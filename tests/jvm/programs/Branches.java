/** Allocates one array at the end of each of 2^17 distinct stacks, half of which end in left(). */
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
        for (int path = 1 << 17; path < 1 << 18; path++) {
            left(path);
        }
    }
}
