package market;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Calls to a server that answers after as many milliseconds as the path says. */
final class Partners {
    private static final String SERVER = "http://127.0.0.1:" + System.getProperty("partner.port") + "/";
    private static final ExecutorService RENDERERS = Executors.newFixedThreadPool(2);

    private Partners() {
    }

    static InputStream open(int milliseconds) throws IOException {
        return URI.create(SERVER + milliseconds).toURL().openStream();
    }

    static void authorize() throws IOException {
        open(Market.has("slow_partner") ? 1500 : 20).close();
    }

    static void exchangeRate() throws IOException {
        open(20).close();
    }

    static void lookUpTax() throws IOException {
        open(1200).close();
    }

    static void thumbnail() throws Exception {
        RENDERERS.submit(Partners::fetchPicture).get();
    }

    private static Object fetchPicture() throws InterruptedException {
        Thread.sleep(Market.has("executor") ? 700 : 3);
        return null;
    }
}
