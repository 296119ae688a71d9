"""What the tests of COPY share: awkward values, sets of options, and psycopg's two directions."""
import contextlib

import psycopg
import pytest

AWKWARD = ["plain", None, "", " ", "a\tb", "line\nbreak", "cr\rlf\r\n", "back\\slash", "\\N", "\\.",
           "a,b", 'say "so"', "it's", "a|b;c", "\b\f\v\x01", "NULL", "nil", "é漢😀", "end\\"]
FORMATS = ["", "(FORMAT text, HEADER)", "(DELIMITER '|', NULL 'nil')", "(DELIMITER E'\\001')",
           "WITH DELIMITER AS ';' NULL AS '\\N'", "USING DELIMITERS ','", "CSV", "WITH CSV HEADER",
           "(FORMAT csv, HEADER false, NULL 'NULL', DELIMITER E'\\t', ENCODING 'utf-8')",
           "(FORMAT 'csv', QUOTE '''', ESCAPE '\\')", "CSV QUOTE AS '\"' ESCAPE AS 'a'"]


def with_rows(database):
    """Fills the table t (id, name) with the awkward values."""
    marker = "?" if database.kind == "sqlite" else "%s"
    with contextlib.closing(database.connect()) as connection:
        connection.cursor().executemany(f"INSERT INTO t VALUES ({marker}, {marker})",
                                        list(enumerate(AWKWARD)))
        connection.commit()
    return database


def copy_out(connection, sql):
    """Each CopyData, and the count of the command tag."""
    cursor = connection.cursor()
    with cursor.copy(sql) as copy:
        messages = [bytes(data) for data in copy]
    return messages, cursor.rowcount


def copy_in(connection, sql, *blocks):
    """The count of the command tag."""
    cursor = connection.cursor()
    with cursor.copy(sql) as copy:
        for block in blocks:
            copy.write(block)
    return cursor.rowcount


def failure(work, *arguments):
    with pytest.raises(psycopg.Error) as raised:
        work(*arguments)
    return raised.value
