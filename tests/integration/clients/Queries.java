import java.math.BigDecimal;
import java.sql.*;
import java.util.Arrays;

/** Queries, parameters and transactions through pgjdbc. Prints what it reads. */
public class Queries {
    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(arguments[0], "agent", "")) {
            System.out.println("valid " + connection.isValid(5));
            // The driver names a statement at its fifth run, and asks for binary from the sixth.
            try (PreparedStatement select = connection.prepareStatement(
                    "SELECT id, name, price, born, big, ratio, photo FROM item WHERE id = ? AND name <> ?")) {
                for (int run = 0; run < 8; run++) {
                    select.setInt(1, 1);
                    select.setString(2, "x'y");
                    ResultSet rows = select.executeQuery();
                    rows.next();
                    System.out.println(rows.getInt(1) + " " + rows.getString(2) + " "
                            + rows.getBigDecimal(3) + " " + rows.getDate(4) + " " + rows.getLong(5)
                            + " " + rows.getDouble(6) + " " + Arrays.toString(rows.getBytes(7)));
                }
            }
            connection.setAutoCommit(false);
            try (PreparedStatement insert = connection.prepareStatement(
                    "INSERT INTO item (id, name, price, born) VALUES (?, ?, ?, ?)")) {
                for (int id = 10; id < 20; id++) {
                    insert.setInt(1, id);
                    insert.setString(2, "kept");
                    insert.setBigDecimal(3, new BigDecimal("1.25"));
                    insert.setDate(4, Date.valueOf("2024-02-29"));
                    insert.addBatch();
                }
                System.out.println("batch " + Arrays.stream(insert.executeBatch()).sum());
            }
            connection.commit();
            try (Statement statement = connection.createStatement()) {
                System.out.println("deleted " + statement.executeUpdate("DELETE FROM item"));
                connection.rollback();
                statement.setFetchSize(3);
                ResultSet rows = statement.executeQuery("SELECT born FROM item WHERE id >= 10");
                int count = 0;
                while (rows.next())
                    count += rows.getString(1).equals("2024-02-29") ? 1 : 0;
                System.out.println("fetched " + count);
                statement.executeQuery("SELECT * FROM secret");
            } catch (SQLException refusal) {
                System.out.println("refused " + refusal.getSQLState());
            }
        }
    }
}
