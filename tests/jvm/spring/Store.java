package store;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.CountDownLatch;
import javax.sql.DataSource;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** A Spring Boot service whose reports keep their connections until /release. It runs until its input ends. */
@EnableAutoConfiguration
@RestController
public class Store {
    private final DataSource pool;
    private final CountDownLatch released = new CountDownLatch(1);

    public Store(DataSource pool) {
        this.pool = pool;
    }

    public static void main(String[] args) throws Exception {
        try (ConfigurableApplicationContext context = SpringApplication.run(Store.class, args)) {
            System.out.println("port=" + context.getEnvironment().getProperty("local.server.port"));
            System.in.readAllBytes();
        }
    }

    @GetMapping("/order")
    public String order() throws SQLException {
        try (Connection connection = pool.getConnection();
                Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery("select sum(x * rand()) from system_range(1, 5000)")) {
            rows.next();
            return Thread.currentThread().getClass().getName();
        }
    }

    @GetMapping("/report")
    public String report() throws SQLException, InterruptedException {
        try (Connection connection = pool.getConnection()) {
            System.out.println("holding " + connection.getCatalog());
            released.await();
            return "done";
        }
    }

    @GetMapping("/release")
    public String release() {
        released.countDown();
        return "done";
    }
}
