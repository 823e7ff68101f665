package market;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** Work in the background, and what orders share with it. */
final class Chores {
    private static final ReadWriteLock PRICES = new ReentrantReadWriteLock();
    private static final Map<String, Object> RATES = new ConcurrentHashMap<>();
    private static final Semaphore PRINTERS = new Semaphore(2);

    private Chores() {
    }

    static void start() {
        Executors.newScheduledThreadPool(1).scheduleWithFixedDelay(Chores::tick, 0, 500, TimeUnit.MILLISECONDS);
    }

    private static void tick() {
        try {
            reloadPrices();
            sendReminders();
            findDuplicates();
        } catch (IOException e) {
            Market.sink = e;
        }
    }

    private static void reloadPrices() throws IOException {
        PRICES.writeLock().lock();
        try {
            if (Market.has("write_lock")) {
                Partners.open(2000).close();
            }
        } finally {
            PRICES.writeLock().unlock();
        }
    }

    private static void sendReminders() throws IOException {
        Partners.open(Market.has("hung_job") ? 3_600_000 : 20).close();
    }

    private static void findDuplicates() {
        List<Integer> seen = new ArrayList<>();
        for (int i = 0; i < (Market.has("quadratic_job") ? 6000 : 50); i++) {
            if (!seen.contains(i)) {
                seen.add(i);
            }
        }
    }

    static void serve() throws Exception {
        PRICES.readLock().lock();
        PRICES.readLock().unlock();
        if (Market.has("slow_loader")) {
            RATES.computeIfAbsent("euro", key -> loadRate());
        }
        PRINTERS.acquire();
        try {
            printLabel();
        } finally {
            PRINTERS.release();
        }
        loadLines();
    }

    private static Object loadRate() {
        return CompletableFuture.supplyAsync(() -> null, CompletableFuture.delayedExecutor(400, TimeUnit.MILLISECONDS))
                .join();
    }

    private static void printLabel() throws IOException {
        if (Market.has("semaphore")) {
            Partners.open(800).close();
        }
    }

    private static void loadLines() throws IOException {
        for (int i = 0; i < (Market.has("many_calls") ? 12 : 0); i++) {
            Partners.open(40).close();
        }
    }
}
