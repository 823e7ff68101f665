package market;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.zip.Deflater;

final class Memory {
    private static final Queue<Object> KEPT = new ConcurrentLinkedQueue<>();
    private static final AtomicInteger ORDERS = new AtomicInteger();

    private Memory() {
    }

    static void remember() {
        for (int i = 0; i < (Market.has("out_of_memory") ? 100 : 5); i++) {
            byte[] session = new byte[10_000];
            Market.sink = session;
            if (Market.has("heap_leak") || Market.has("out_of_memory")) {
                KEPT.add(session);
            }
        }
    }

    /** Leaves the collector a few megabytes to work with. */
    static synchronized void cacheCatalogue() {
        Runtime runtime = Runtime.getRuntime();
        if (Market.has("full_heap") && KEPT.isEmpty()) {
            System.gc();
            long room = runtime.maxMemory() - (runtime.totalMemory() - runtime.freeMemory()) - (7 << 20);
            for (long i = 0; i < room / 1040; i++) {
                KEPT.add(new byte[1000]);
            }
        }
    }

    static void compress() {
        Deflater deflater = new Deflater();
        if (Market.has("native_leak")) {
            KEPT.add(deflater);
        } else {
            deflater.end();
        }
    }

    static void announce() {
        if (Market.has("thread_leak") && ORDERS.incrementAndGet() % 3 == 0) {
            var executor = Executors.newFixedThreadPool(1);
            executor.execute(() -> Market.sink = "announced");
        }
    }

    static void renderInvoice() {
        for (int i = 0; i < (Market.has("allocation") ? 1000 : Market.has("full_heap") ? 100 : 10); i++) {
            Market.sink = new byte[40_000];
        }
    }

    static void tidy() {
        System.gc();
    }
}
