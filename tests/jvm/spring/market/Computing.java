package market;

import java.util.regex.Pattern;

final class Computing {
    private static final Pattern COUPON = Pattern.compile("([a-z]+-?){1,5}[a-z]+\\1?");

    private Computing() {
    }

    static boolean isValidCoupon(String code) {
        return COUPON.matcher(code).matches();
    }

    static void parseQuantities() {
        String text = Market.has("exceptions") ? "1,5" : "15";
        for (int i = 0; i < 40; i++) {
            try {
                Market.sink = Integer.parseInt(text);
            } catch (NumberFormatException e) {
                Market.sink = e;
            }
        }
    }
}
