"""Seeded writes for the tables of test_hiding_writes.py. None fails for a row that is visible."""
import random

NUMBERS = {"people": ["id", "org", "score"], "sales": ["id", "org", "person", "amount"],
           "cards": ["id"], "notes": ["id", "org"]}
TEXTS = {"people": "name", "cards": "note", "notes": "body"}
MASKED = {"people": "email", "cards": "phone"}
SETTABLE = {"people": "score", "sales": "amount", "notes": "org"}
# Only hidden rows hold these values.
SECRETS = {"people": ("score", 30), "sales": ("amount", 300)}
WIDTHS = {"people": "{id}, 7, {text}, NULL, {number}", "sales": "{id}, 1, {number}, 7",
          "cards": "{id}, NULL, {text}", "notes": "{id}, {number}, {text}"}


def trap(dialect, column, secret):
    """A condition that fails where the column holds the secret, and is true elsewhere."""
    if dialect == "sqlite":
        return f"abs(-9223372036854775807 - ({column} = {secret})) > 0"
    return f"1 / ({column} - {secret}) < 5"


class Writes:
    def __init__(self, seed, engine):
        self.random, self.engine = random.Random(seed), engine
        self.dialect = "mysql" if engine == "mariadb" else engine
        self.pick = self.random.choice
        self.next_id = 10

    def value(self, value):
        if self.random.random() < 0.6:
            return repr(value)
        self.parameters.append(value)
        return "%s"

    def number(self):
        return self.value(self.pick([1, 2, 3, 4, 7, 8, 10, 20]))

    def text(self):
        return self.value(self.pick(["Ann", "Cy", "x"]))

    def subquery(self, column, depth):
        table, label = self.pick(list(NUMBERS)), f"q{depth}"
        key = f"{label}.{self.pick(NUMBERS[table])}"
        condition = self.condition(table, label, depth + 1)
        if table in MASKED and self.pick([True, False]):
            condition += f" AND substr({label}.{MASKED[table]}, 1, 1) {self.pick(['=', '<>'])} '*'"
        return self.pick([
            f"{column} IN (SELECT {key} FROM {table} {label} WHERE {condition})",
            f"NOT EXISTS (SELECT 1 FROM {table} {label} WHERE {key} = {column} AND ({condition}))"])

    def condition(self, table, label, depth=0):
        prefix = f"{label}." if label else ""
        column = prefix + self.pick(NUMBERS[table])
        forms = [lambda: f"{column} {self.pick(['=', '=', '<', '>=', '<>'])} {self.number()}",
                 lambda: f"{column} IN ({self.number()}, {self.number()})",
                 lambda: f"{column} BETWEEN {self.number()} AND {self.number()}",
                 lambda: f"{column} IS {self.pick(['', 'NOT '])}NULL",
                 lambda: f"{column} + 1 > {self.number()}",
                 lambda: f"{prefix}org = 7" if table != "cards" else "1 = 1"]
        if table in TEXTS:
            forms.append(lambda: f"{prefix}{TEXTS[table]} <> {self.text()}")
        if table in SECRETS:
            forms += 3 * [lambda: trap(self.dialect, prefix + SECRETS[table][0], SECRETS[table][1])]
        if depth < 2:
            def part():
                return self.condition(table, label, depth + 1)
            forms += 6 * [lambda: f"{part()} AND {part()}"]
            forms += [lambda: f"{part()} OR {part()}", lambda: f"NOT ({part()})",
                      lambda: f"({part()}) AND ({part()})"]
        # MySQL refuses some subqueries on the table that is written, but not on its twin.
        if depth < 2 and self.engine != "mysql" and label:
            forms += 2 * [lambda: self.subquery(column, depth)]
        return self.pick(forms)()

    def assignment(self, table, prefix=""):
        if table in SETTABLE and (table not in TEXTS or self.pick([True, False])):
            return f"{prefix}{SETTABLE[table]} = {self.number()}"
        stays = f", {prefix}org = 7" if table == "people" and not prefix else ""
        return f"{prefix}{TEXTS[table]} = {self.text()}{stays}"

    def returning(self, table, verb):
        if self.engine == "mysql" or (self.engine, verb) == ("mariadb", "UPDATE"):
            return ""
        return self.pick(["", "", " RETURNING *", " RETURNING id + 1 AS n, id",
                          f" RETURNING {MASKED.get(table, 'org')}, id"])

    def insert(self, table):
        rows = []
        for _ in range(self.pick([1, 1, 3])):
            self.next_id += 1
            fields = {"{id}": lambda: self.value(self.next_id), "{text}": self.text,
                      "{number}": self.number}
            rows.append(", ".join(fields[field]() if field in fields else field
                                  for field in WIDTHS[table].split(", ")))
        return f"INSERT INTO {table} VALUES ({'), ('.join(rows)})" + self.returning(table, "INSERT")

    def alone(self, table):
        verb, label = self.pick(["UPDATE", "UPDATE", "DELETE"]), self.pick([None, table, "t"])
        if (self.engine, verb, label) == ("mariadb", "DELETE", "t"):
            label = table
        target = f"{table} AS t" if label == "t" else table
        sql = (f"UPDATE {target} SET {self.assignment(table)}" if verb == "UPDATE"
               else f"DELETE FROM {target}")
        if self.random.random() < 0.9:
            sql += f" WHERE {self.condition(table, label)}"
        sql += self.returning(table, verb)
        takes_limit = self.dialect == "sqlite" or self.dialect == "mysql" and "RETURNING" not in sql
        if takes_limit and self.random.random() < 0.2:
            sql += " ORDER BY id DESC LIMIT 1"
        return sql

    def joined(self, table):
        other = self.pick([name for name in NUMBERS if name != table])
        link = f"t.{self.pick(NUMBERS[table])} = o.{self.pick(NUMBERS[other])}"
        deletes = self.dialect != "sqlite" and self.pick([True, False])
        if self.dialect == "mysql":
            join = self.pick([f"{table} t JOIN {other} o", f"{other} o JOIN {table} t",
                              f"{table} t LEFT JOIN {other} o"])
            join += f" ON {link} AND ({self.condition(table, 't', 2)})"
            sql = (f"DELETE t FROM {join} WHERE" if deletes
                   else f"UPDATE {join} SET {self.assignment(table, 't.')} WHERE")
        elif deletes:
            sql = f"DELETE FROM {table} t USING {other} o WHERE {link} AND"
        else:
            sql = (f"UPDATE {table} AS t SET {self.assignment(table)} FROM {other} o"
                   f" WHERE {link} AND")
        return f"{sql} ({self.condition(table, 't', 2)}) AND ({self.condition(other, 'o', 2)})"

    def next(self):
        """A statement, and its parameters or None."""
        self.parameters = []
        form = self.pick([self.insert, self.alone, self.alone, self.alone, self.joined])
        return form(self.pick(["people", "people", "sales", "sales", "cards", "notes"])), (
            self.parameters or None)
