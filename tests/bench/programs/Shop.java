import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.catalina.Context;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/** Tomcat on a free port of the loopback, which it prints. Each request is answered with 7 KB of JSON. */
public final class Shop {
    private static final Catalogue CATALOGUE = new Catalogue(1000);

    public static void main(String[] args) throws IOException, LifecycleException {
        Tomcat tomcat = new Tomcat();
        tomcat.setSilent(true);
        tomcat.setBaseDir("tomcat");
        tomcat.setPort(0);
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("maxKeepAliveRequests", "-1");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "search", new Search()).addMapping("/");
        tomcat.start();
        System.out.println("port=" + connector.getLocalPort());
        Load.serve();
    }

    private static void work(HttpServletResponse response) throws IOException {
        String body = CATALOGUE.search(ThreadLocalRandom.current().nextInt(4));
        response.setContentType("application/json");
        response.setContentLength(body.length());
        response.getWriter().write(body);
    }

    private static final class Search extends HttpServlet {
        private static final long serialVersionUID = 1;

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            work(response);
        }
    }
}
