import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.catalina.Context;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/**
 * Tomcat with /slow/N and /quick/N, on virtual threads if the argument is "virtual". It knows nothing of OpenTelemetry.
 * A request's work has N in its stack, and its span has N in its path. It serves until stdin ends.
 */
public final class Shop extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final Object STOCK = new Object();
    private static final ExecutorService POOL = Executors.newFixedThreadPool(2);

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        int number = Integer.parseInt(request.getPathInfo().substring(1));
        if (request.getServletPath().equals("/slow")) {
            slow(number);
        } else {
            Numbered.run(number, () -> Numbered.burn(50));
        }
        response.getWriter().print(Thread.currentThread().getClass().getName());
    }

    private static void slow(int number) {
        Numbered.run(number, () -> {
            Numbered.burn(500);
            Numbered.sleep(2);
            synchronized (STOCK) {
                Numbered.sleep(3);
            }
            Numbered.burn(500);
        });
        CompletableFuture.runAsync(() -> slowInPool(number), POOL).join();
    }

    private static void slowInPool(int number) {
        Numbered.run(number, () -> Numbered.burn(300));
    }

    public static void main(String[] args) throws IOException, LifecycleException {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("useVirtualThreads", String.valueOf(args[0].equals("virtual")));
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "shop", new Shop());
        context.addServletMapping("/slow/*", "shop");
        context.addServletMapping("/quick/*", "shop");
        tomcat.start();
        System.out.println("port=" + connector.getLocalPort());
        System.in.readAllBytes();
        System.exit(0);
    }
}
