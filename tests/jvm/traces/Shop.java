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
import org.apache.tomcat.util.modeler.Registry;

/**
 * Tomcat with /slow/N and /quick/N, on a port for each kind of thread. It knows nothing of OpenTelemetry.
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
            Spelled.run(number, () -> Spelled.burn(50));
        }
        response.getWriter().print(Thread.currentThread().getClass().getName());
    }

    private static void slow(int number) {
        Spelled.run(number, () -> {
            Spelled.burn(500);
            Spelled.sleep(2);
            synchronized (STOCK) {
                Spelled.sleep(3);
            }
            Spelled.burn(500);
        });
        CompletableFuture.runAsync(() -> slowInPool(number), POOL).join();
    }

    private static void slowInPool(int number) {
        Spelled.run(number, () -> Spelled.burn(300));
    }

    private static Connector listen(Tomcat tomcat, boolean virtual) {
        Connector connector = new Connector();
        connector.setPort(0);
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("useVirtualThreads", String.valueOf(virtual));
        tomcat.getService().addConnector(connector);
        return connector;
    }

    public static void main(String[] args) throws IOException, LifecycleException {
        Registry.disableRegistry();
        Tomcat tomcat = new Tomcat();
        Connector platform = listen(tomcat, false);
        Connector virtual = listen(tomcat, true);
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "shop", new Shop());
        context.addServletMapping("/slow/*", "shop");
        context.addServletMapping("/quick/*", "shop");
        tomcat.start();
        System.out.println("platform=" + platform.getLocalPort() + "\nvirtual=" + virtual.getLocalPort() + "\nready");
        System.in.readAllBytes();
        System.exit(0);
    }
}
