import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;

/** Bank CLIENTS ACCOUNTS: clients move money in an H2 database in memory. An operation is a transaction. */
public final class Bank {
    private static final String URL = "jdbc:h2:mem:bank;DB_CLOSE_DELAY=-1;DB_CLOSE_ON_EXIT=FALSE;LOCK_TIMEOUT=60000";
    private static final int ACCOUNTS_IN_A_BRANCH = 50;

    public static void main(String[] args) throws IOException, SQLException {
        int accounts = Integer.parseInt(args[1]);
        int branches = accounts / ACCOUNTS_IN_A_BRANCH;
        try (Connection connection = DriverManager.getConnection(URL); Statement sql = connection.createStatement()) {
            sql.execute("create table branch(id int primary key, name varchar) as select x - 1, 'branch ' || x"
                    + " from system_range(1, " + branches + ")");
            sql.execute("create table account(id int primary key, branch int, balance bigint) as select x - 1,"
                    + " mod(x, " + branches + "), 1000 from system_range(1, " + accounts + ")");
            sql.execute("create index on account(branch)");
        }
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            int client = i;
            Load.start(() -> work(client, accounts, branches));
        }
        Load.serve();
    }

    private static void work(int client, int accounts, int branches) throws SQLException {
        Random random = new Random(client);
        try (Connection connection = DriverManager.getConnection(URL);
                PreparedStatement pay = connection.prepareStatement(
                        "update account set balance = balance + ? where id = ?");
                PreparedStatement report = connection.prepareStatement("select b.name, count(*), sum(a.balance)"
                        + " from branch b join account a on a.branch = b.id where b.id = ? group by b.name")) {
            connection.setAutoCommit(false);
            while (true) {
                int first = random.nextInt(accounts);
                int second = random.nextInt(accounts);
                int amount = random.nextInt(-50, 51);
                // In the order of their ids, so that no two clients deadlock.
                pay(pay, Math.min(first, second), amount);
                pay(pay, Math.max(first, second), -amount);
                report(report, random.nextInt(branches));
                connection.commit();
                Load.count(client, 1);
            }
        }
    }

    private static void pay(PreparedStatement pay, int account, int amount) throws SQLException {
        pay.setInt(1, amount);
        pay.setInt(2, account);
        if (pay.executeUpdate() != 1) {
            throw new IllegalStateException("no account " + account);
        }
    }

    private static void report(PreparedStatement report, int branch) throws SQLException {
        report.setInt(1, branch);
        try (ResultSet rows = report.executeQuery()) {
            if (!rows.next() || rows.getInt(2) != ACCOUNTS_IN_A_BRANCH) {
                throw new IllegalStateException("branch " + branch + " has lost accounts");
            }
        }
    }
}
