import java.util.ArrayList;
import java.util.List;

/** Uses some CPU time under Spin.hot, then keeps all that it allocates. */
public final class FillHeap {
    public static void main(String[] args) {
        System.out.println("hot=" + Spin.hot(300_000_000));
        List<byte[]> kept = new ArrayList<>();
        while (true) {
            kept.add(new byte[10_000]);
        }
    }
}
