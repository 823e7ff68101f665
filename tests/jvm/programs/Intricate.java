import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.ArrayList;
import java.util.List;

/** Code with every kind of table that holds offsets. It prints what would change if one of them were wrong. */
public final class Intricate {
    @Retention(RetentionPolicy.RUNTIME)
    @Target(ElementType.TYPE_USE)
    @interface Mark {
        int[] value() default {};
    }

    private final String text;

    private Intricate(boolean flag) {
        this(new String(flag ? "yes" : "no"));
    }

    private Intricate(String text) {
        this.text = text;
    }

    private static int work(int n) {
        while (n > 100) {
            n /= 3;
        }
        @Mark({1, 2}) List<@Mark String> texts = new @Mark ArrayList<>();
        switch (n % 4) {
            case 0: texts.add("zero"); break;
            case 1: texts.add("one"); break;
            case 2: texts.add(new Intricate(n > 50).text); break;
            default: break;
        }
        switch (n) {
            case 7: return 1;
            case 70: return 2;
            default: break;
        }
        try {
            return texts.get(0).length() / (n % 5);
        } catch (@Mark ArithmeticException | IndexOutOfBoundsException e) {
            return new Throwable().getStackTrace()[0].getLineNumber();
        }
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int n = 0; n < 1000; n++) {
            sum = (sum * 31 + work(n)) % 1_000_000_007;
        }
        System.out.println("sum=" + sum);
    }
}
