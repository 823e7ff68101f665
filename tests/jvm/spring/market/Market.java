package market;

import java.security.MessageDigest;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import javax.sql.DataSource;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/**
 * A Spring Boot service in which one thing goes wrong once /plant names it. Its orders use a database, a partner's
 * server, two locks and an executor, and are healthy until then. It runs until its input ends.
 */
@EnableAutoConfiguration
@RestController
public class Market implements InitializingBean {
    private static volatile String planted = System.getProperty("planted", "");
    static volatile Object sink;

    private final DataSource pool;

    public Market(DataSource pool) {
        this.pool = pool;
    }

    public static void main(String[] args) throws Exception {
        try (ConfigurableApplicationContext context = SpringApplication.run(Market.class, args)) {
            System.out.println("port=" + context.getEnvironment().getProperty("local.server.port"));
            System.in.readAllBytes();
        }
        System.exit(0);
    }

    static boolean has(String incident) {
        return planted.equals(incident);
    }

    @Override
    public void afterPropertiesSet() throws Exception {
        try (Connection connection = pool.getConnection(); Statement statement = connection.createStatement()) {
            statement.execute("create alias pause for 'java.lang.Thread.sleep(long)'");
        }
        Chores.start();
        if (has("slow_start")) {
            awaitRegistry();
            deriveKeys();
        }
    }

    private static void awaitRegistry() throws InterruptedException {
        Thread.sleep(4000);
    }

    private static void deriveKeys() throws Exception {
        MessageDigest digest = MessageDigest.getInstance("SHA-512");
        byte[] key = new byte[1 << 16];
        for (long end = System.nanoTime() + 3_000_000_000L; System.nanoTime() < end;) {
            sink = digest.digest(key);
        }
    }

    @GetMapping("/plant/{incident}")
    public String plant(@PathVariable("incident") String incident) {
        planted = incident;
        return Thread.currentThread().getClass().getName();
    }

    @GetMapping("/order")
    public String order() throws Exception {
        Memory.remember();
        Memory.cacheCatalogue();
        Memory.compress();
        Memory.announce();
        Computing.isValidCoupon(has("regex") ? "a".repeat(30) + "!" : "spring-sale");
        Computing.parseQuantities();
        Locks.inStock();
        Locks.post();
        query("select sum(x * rand()) from system_range(1, 200)");
        Chores.serve();
        Partners.authorize();
        Partners.thumbnail();
        Memory.renderInvoice();
        return "done";
    }

    @GetMapping("/report")
    public String report() throws SQLException {
        exportSales();
        return "done";
    }

    @GetMapping("/quote")
    public String quote() throws Exception {
        Partners.exchangeRate();
        return "done";
    }

    @GetMapping("/tax")
    public String tax() throws Exception {
        Partners.lookUpTax();
        return "done";
    }

    @GetMapping("/restock")
    public String restock() throws Exception {
        Locks.restock();
        return "done";
    }

    @GetMapping("/transfer")
    public String transfer() throws InterruptedException {
        Locks.transfer();
        return "done";
    }

    @GetMapping("/tidy")
    public String tidy() {
        Memory.tidy();
        return "done";
    }

    private void exportSales() throws SQLException {
        try (Connection connection = pool.getConnection(); Statement statement = connection.createStatement()) {
            statement.execute("call pause(6000)");
        }
    }

    private void query(String sql) throws SQLException {
        try (Connection connection = pool.getConnection();
                Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(sql)) {
            rows.next();
        }
    }
}
