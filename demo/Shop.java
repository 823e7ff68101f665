import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.time.Instant;
import java.util.Collections;

/**
 * Shop SECONDS FILE: a shop that takes an order every few milliseconds. Half way through, a sale starts, and the shop
 * falls behind. The time at which that happened goes to FILE, as an alert would give it.
 */
public final class Shop {
    private static final int PRODUCTS = 1_000;
    private static final int COUPONS = 2_000_000;
    private static final int ITEMS_ON_SALE = 20;
    private static final int PAUSE_BETWEEN_ORDERS_MS = 5;

    private final int[] coupons = new int[COUPONS];
    private long takings;

    private Shop() {
        for (int i = 0; i < COUPONS; i++) {
            coupons[i] = i;
        }
    }

    /** The mistake: it reads every coupon, where a set would answer at once. Nobody notices until the sale. */
    private boolean isValidCoupon(int code) {
        for (int coupon : coupons) {
            if (coupon == code) {
                return true;
            }
        }
        return false;
    }

    private static long priceOf(int product) {
        return 100 + Math.round(50 * Math.sin(product));
    }

    private static long priceBasket(int order) {
        long total = 0;
        for (int product = 0; product < PRODUCTS; product++) {
            total += priceOf(order + product);
        }
        return total;
    }

    private void checkOut(int order, boolean sale) {
        long price = priceBasket(order);
        for (int item = 0; sale && item < ITEMS_ON_SALE; item++) {
            if (isValidCoupon(COUPONS - 1 - (order + item) % PRODUCTS)) {
                price -= price / 100;
            }
        }
        takings += price;
    }

    /** Returns the orders taken in each second. */
    private long trade(double seconds, boolean sale) throws InterruptedException {
        long start = System.nanoTime();
        int orders = 0;
        while (System.nanoTime() - start < seconds * 1e9) {
            checkOut(orders++, sale);
            Thread.sleep(PAUSE_BETWEEN_ORDERS_MS);
        }
        return Math.round(orders * 1e9 / (System.nanoTime() - start));
    }

    public static void main(String[] args) throws InterruptedException, IOException {
        double half = Double.parseDouble(args[0]) / 2;
        Shop shop = new Shop();

        System.out.println("The shop opens.");
        System.out.println("All is calm: " + shop.trade(half, false) + " orders a second.");

        Files.write(Paths.get(args[1]), Collections.singleton(Instant.now().toString()));
        System.out.println("A sale starts.");
        System.out.println("The shop has slowed to " + shop.trade(half, true) + " orders a second. Why?");
    }
}
