// Uses the connection string in the first argument through System.Data.Odbc, and prints what it sees.
using System;
using System.Data.Odbc;
using System.Linq;

static class Queries
{
    static OdbcConnection connection;

    static OdbcCommand Command(string sql, OdbcTransaction transaction, params object[] values)
    {
        var command = new OdbcCommand(sql, connection, transaction);
        foreach (var value in values)
            command.Parameters.AddWithValue("", value);
        return command;
    }

    static void Show(OdbcCommand command)
    {
        using (var reader = command.ExecuteReader())
            while (reader.Read())
                Console.WriteLine(string.Join("|", Enumerable.Range(0, reader.FieldCount).Select(
                    i => reader.IsDBNull(i) ? "NULL" : reader.GetValue(i).ToString())));
    }

    static void Main(string[] arguments)
    {
        using (connection = new OdbcConnection(arguments[0]))
        {
            connection.Open();
            Show(Command("SELECT * FROM item WHERE id > ? ORDER BY id", null, 1));
            var transaction = connection.BeginTransaction();
            Command("INSERT INTO note VALUES (?, ?)", transaction, 1, "\U0001F600").ExecuteNonQuery();
            Command("INSERT INTO note VALUES (?, ?)", transaction, 2, DBNull.Value).ExecuteNonQuery();
            transaction.Commit();
            transaction = connection.BeginTransaction();
            Console.WriteLine(Command("DELETE FROM note", transaction).ExecuteNonQuery());
            transaction.Rollback();
            Show(Command("SELECT * FROM note ORDER BY id", null));
            try
            {
                Command("SELECT * FROM secret", null).ExecuteScalar();
            }
            catch (OdbcException error)
            {
                Console.WriteLine(error.Errors[0].SQLState);
            }
        }
    }
}
