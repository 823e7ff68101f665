package market;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;

final class Locks {
    private static final Object STOCK = new Object();
    private static final ReentrantLock BOOKS = new ReentrantLock();
    private static final Object[] ACCOUNTS = {new Object(), new Object()};
    private static final AtomicInteger TRANSFERS = new AtomicInteger();
    private static int stock;

    private Locks() {
    }

    static boolean inStock() {
        synchronized (STOCK) {
            return stock >= 0;
        }
    }

    static void restock() throws IOException {
        synchronized (STOCK) {
            Partners.open(1700).close();
            stock++;
        }
    }

    static void post() throws InterruptedException {
        BOOKS.lock();
        try {
            flushBooks();
        } finally {
            BOOKS.unlock();
        }
    }

    private static void flushBooks() throws InterruptedException {
        Thread.sleep(Market.has("convoy") ? 300 : 1);
    }

    /** Transfers go in either direction in turn. */
    static void transfer() throws InterruptedException {
        int from = TRANSFERS.getAndIncrement() % 2;
        synchronized (ACCOUNTS[from]) {
            Thread.sleep(1500);
            synchronized (ACCOUNTS[1 - from]) {
                Market.sink = ACCOUNTS;
            }
        }
    }
}
