import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;

/** Prints JDBC's description of each database whose URL is given, one row a line. */
public class Metadata {
    static void print(String prefix, ResultSet rows) throws SQLException {
        while (rows.next()) {
            StringBuilder line = new StringBuilder(prefix);
            for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
                line.append('|').append(rows.getString(i));
            }
            System.out.println(line);
        }
    }

    /** Each argument is NAME=URL. A NAME that starts with "postgres" has more to describe. */
    public static void main(String[] arguments) throws SQLException {
        for (String argument : arguments) {
            String[] parts = argument.split("=", 2);
            String name = parts[0];
            try (Connection connection = DriverManager.getConnection(parts[1])) {
                DatabaseMetaData data = connection.getMetaData();
                String[] kinds = {"TABLE", "VIEW", "PARTITIONED TABLE"};
                print(name + "|tables", data.getTables(null, null, "%", kinds));
                print(name + "|schemas", data.getSchemas());
                String schema = connection.getSchema();
                print(name + "|columns", data.getColumns(null, schema, "%", "%"));
                print(name + "|primary", data.getPrimaryKeys(null, schema, "orders"));
                print(name + "|imported", data.getImportedKeys(null, null, null));
                print(name + "|exported", data.getExportedKeys(null, schema, "customers"));
                if (!name.startsWith("postgres")) {
                    continue;
                }
                print(name + "|columns", data.getColumns(null, "shop", "%", "%"));
                print(name + "|indexes", data.getIndexInfo(null, "shop", "Fine Goods", false, true));
                print(name + "|functions", data.getFunctions(null, "public", "twice"));
            }
        }
    }
}
