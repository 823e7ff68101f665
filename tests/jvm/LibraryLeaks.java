import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.internal.tcnative.Library;
import io.netty.internal.tcnative.SSL;
import io.netty.internal.tcnative.SSLContext;
import java.util.ArrayList;
import java.util.List;
import org.rocksdb.RocksDB;
import org.rocksdb.WriteBatch;

/** Leaks through Netty's and RocksDB's native libraries, beside the same calls with nothing left over. */
public class LibraryLeaks {
    static final int SIZE = 100_000;
    static final List<Object> held = new ArrayList<>();

    static WriteBatch batch() {
        return new WriteBatch(2 * SIZE);
    }

    static long rocks() {
        held.add(batch());
        return 2 * SIZE;
    }

    static long netty() {
        held.add(UnpooledByteBufAllocator.DEFAULT.directBuffer(SIZE));
        return SIZE;
    }

    static long tls(long ssl) {
        SSL.bioNewByteBuffer(ssl, SIZE);
        return SIZE;
    }

    public static void main(String[] args) throws Exception {
        RocksDB.loadLibrary();
        System.load(args[0]);
        Library.initialize("provided", null);
        long context = SSLContext.make(SSL.SSL_PROTOCOL_TLSV1_2, SSL.SSL_MODE_CLIENT);
        long rocks = 0, netty = 0, tls = 0;
        try (RocksDB db = RocksDB.open(args[1])) {
            for (int turn = 0; turn < 900; turn++) {
                rocks += turn < 300 ? rocks() : 0;
                netty += turn / 300 == 1 ? netty() : 0;
                tls += turn >= 600 ? tls(SSL.newSSL(context, false)) : 0;
                batch().close();
                UnpooledByteBufAllocator.DEFAULT.directBuffer(SIZE).release();
                db.put(("key" + turn).getBytes(), new byte[1000]);
                Thread.sleep(1);
            }
        }
        Thread.sleep(1100);
        System.out.println("rocks=" + rocks + "\nnetty=" + netty + "\ntls=" + tls);
    }
}
