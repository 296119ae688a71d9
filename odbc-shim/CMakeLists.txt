# libleveeodbc.so, the ODBC driver.
