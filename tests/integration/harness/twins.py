"""
Builds a database three times, and compares what a gateway answers on each:

  true    the real rows, under a rule that hides some of them
  twin    what is left without the hidden data, under a rule that hides nothing
  other   like `true`, with every hidden value changed

The masks are computed here, in Python, so that Levee's SQL for them is tested too.
"""
import collections
import contextlib
import dataclasses
import datetime
import hashlib
import re

from . import wire
from .gateway import Gateway

KEY = "a key that is longer than a few bytes"
INT4, INT8 = 23, 20
ALIASES = ("true", "twin", "other")
MASKS = {
    "null": lambda value: None,
    "redact": lambda value: "***",
    "last4": lambda value: "***" + (value[-4:] if len(value) >= 8 else ""),
    "email": lambda value: "***" + (value[value.rindex("@"):] if "@" in value else ""),
    "hash": lambda value: hashlib.sha256((KEY + value).encode()).hexdigest()[:16],
    "year": lambda value: type(value)(value.year, 1, 1),
}


def masked(mask, value):
    return value if value is None or not mask else MASKS[mask](value)


def changed(mask, value, number):
    """Another value with the same mask. Values that were in order are no longer."""
    if value is None or mask in (None, "hash"):
        return value
    if isinstance(value, datetime.date):
        return value.replace(month=number % 12 + 1, day=number % 28 + 1)
    if not isinstance(value, str):
        return number * 7 % 101
    start = f"{number * 7919 % 1000:03}"
    if mask == "last4":
        return start + "-" + value[-4:] if len(value) >= 8 else start
    return start + (masked(mask, value)[3:] if mask == "email" else "")


@dataclasses.dataclass
class Table:
    name: str
    columns: dict  # each name's type
    rows: list  # those that the filter lets through, as tuples
    masks: dict = dataclasses.field(default_factory=dict)
    filter: str = ""
    hidden_rows: list = ()
    other_rows: list = ()  # what `other` has in their place
    computed: dict = dataclasses.field(default_factory=dict)  # name: (true type, the twin's type)
    indexes: tuple = ()  # each is a tuple of columns

    def contents(self, alias):
        masks = [self.masks.get(name) for name in self.columns]
        if alias == "twin":
            return [[masked(mask, value) for mask, value in zip(masks, row) if mask != "deny"]
                    for row in self.rows]
        if alias == "true":
            return [*self.hidden_rows, *self.rows]
        # The filter must see the same values.
        masks = [None if re.search(rf"\b{name}\b", self.filter) else mask
                 for name, mask in zip(self.columns, masks)]
        rows = [[changed(mask, value, number) for mask, value in zip(masks, row)]
                for number, row in enumerate(self.rows)]
        return [*self.other_rows, *rows]

    def script(self, alias, dialect):
        def quoted(names):
            quote = "`" if dialect == "mysql" else '"'
            return ", ".join(quote + name + quote for name in names)
        kept = {name: type for name, type in self.columns.items()
                if alias != "twin" or self.masks.get(name) != "deny"}
        computed = {name: types[alias == "twin"] for name, types in self.computed.items()}
        name = quoted([self.name])
        definitions = [f"{quoted([column])} {type}" for column, type in (kept | computed).items()]
        rows = [f"({', '.join(literal(value, dialect) for value in row)})"
                for row in self.contents(alias)]
        lines = [f"CREATE TABLE {name} ({', '.join(definitions)})"]
        lines += [f"INSERT INTO {name} ({quoted(kept)}) VALUES {', '.join(rows)}"] * bool(rows)
        lines += [f"CREATE INDEX {self.name}_{'_'.join(index)} ON {name} ({quoted(index)})"
                  for index in self.indexes if set(index) <= set(kept)]
        return ";\n".join(lines) + ";\n"


def literal(value, dialect):
    if value is None:
        return "NULL"
    if isinstance(value, (int, float)):
        return str(value)
    text = str(value).replace("\\", "\\\\") if dialect == "mysql" else str(value)
    return "'" + text.replace("'", "''") + "'"


class Answer(collections.namedtuple("Answer", "outcome columns rows warnings words")):
    """`outcome` is the command tag or the SQLSTATE. `words` are those of errors and warnings."""

    @property
    def failed(self):
        return not self.outcome.startswith((b"SELECT", b"INSERT", b"UPDATE", b"DELETE"))


class Client(wire.Wire):
    """Rows stay the messages that were sent, so a statement costs little."""

    def __init__(self, port, alias, schema, types):
        super().__init__(port, alias)
        self.schema, self.types = schema, types

    def fault(self, body):
        fields = wire.fields(body)
        return fields["C"], re.sub(r"record \d+", "", fields["M"]).replace(self.schema, "app")

    def submit(self, sql, parameters=()):
        """`parameters` are pairs of a type and a text. In `sql`, the schema is called app."""
        text = re.sub(r"\bapp\b", self.schema, sql)
        if not parameters:
            return self.send(wire.query(text))
        types, values = zip(*parameters)
        return self.send(wire.parse(text, types=types), wire.bind(*map(str.encode, values)),
                         wire.describe("P"), wire.execute(), wire.SYNC)

    def receive(self):
        replies = collections.defaultdict(list)
        for kind, body in self.read():
            replies[kind].append(body)
        assert replies["Z"], replies
        if replies["E"]:
            fault = self.fault(replies["E"][0])
            return Answer(fault[0].encode(), (), [], set(), [fault])
        notices = list(map(self.fault, replies["N"]))
        return Answer(replies["C"][0].rstrip(b"\0"),
                      [(name.replace(self.schema.encode(), b"app"), self.types.get(type, type))
                       for body in replies["T"] for name, type in wire.columns(body)],
                      replies["D"], {sqlstate for sqlstate, _ in notices}, notices)


class Triplet(contextlib.ExitStack):
    """
    `keys` go into all three rules. `script` is run on all three databases. `witness` is a view of
    the hidden rows, which shows whether a write has touched them.
    """

    def __init__(self, hosts, kind, tables, script="", deny=(), witness=None, **keys):
        super().__init__()
        self.tables, self.witness, self.untouched = tables, witness, None
        self.databases = {alias: hosts.create(kind) for alias in ALIASES}
        self.dialect = self.databases["true"].dialect
        hiding = {
            "columns": {f"{table.name}.{column}": mask
                        for table in tables for column, mask in table.masks.items()},
            "rows": {table.name: table.filter for table in tables if table.filter},
            "trustViews": [witness] if witness else [],
        }
        rules = []
        for alias, database in self.databases.items():
            database.execute("".join(table.script(alias, self.dialect) for table in tables)
                             + script)
            rules.append(database.rule(
                alias, tables={"deny": list(deny)} | ({} if alias == "twin" else hiding),
                maskKey={"env": "MASK_KEY"}, maxRowsPerQuery=100000, **keys))
        self.gateway = self.enter_context(Gateway(rules, env={"MASK_KEY": KEY}))
        self.clients = {}
        # On its way through a subquery, MySQL may turn an int into a bigint.
        types = {INT4: INT8} if self.dialect == "mysql" else {}
        for alias, database in self.databases.items():
            schema = {"postgres": "public", "sqlite": "main"}.get(self.dialect, database.name)
            self.clients[alias] = self.enter_context(
                Client(self.gateway.port, alias, schema, types))

    def read(self, sql, parameters=()):
        """The three answers, in the order of ALIASES."""
        for client in self.clients.values():
            client.submit(sql, parameters)
        return [client.receive() for client in self.clients.values()]

    def hidden_rows(self):
        self.clients["true"].submit(f"SELECT * FROM {self.witness}")
        return sorted(self.clients["true"].receive().rows)

    def write(self, sql, parameters=()):
        """Likewise. The rows of the tables that it names are added, and it is rolled back."""
        self.untouched = self.untouched or self.hidden_rows()
        self.read("BEGIN")
        answers = self.read(sql, parameters)
        for table in self.tables:
            if re.search(rf"\b{table.name}\b", sql):
                for answer, left in zip(answers, self.read(f"SELECT * FROM {table.name}")):
                    answer.rows.extend(left.rows)
        if not answers[0].failed:
            assert self.untouched and self.hidden_rows() == self.untouched, (sql, parameters)
        self.read("ROLLBACK")
        if self.dialect == "postgres":
            return answers
        # MariaDB tells no columns if it sees that a WHERE can never hold. A filter hides that.
        if self.dialect == "mysql" and answers[1].outcome == b"DELETE 0" and not answers[1].columns:
            answers[1].columns.extend(answers[0].columns)
        return list(map(self.without_mask_types, answers))

    def without_mask_types(self, answer):
        """Only PostgreSQL can give an expression in RETURNING the declared type of a column."""
        masks = {name.encode() for table in self.tables for name in table.masks | table.computed}
        return answer._replace(columns=[(name, None if name in masks else type)
                                        for name, type in answer.columns])


def brief(answer, beside):
    """The fields in which it differs, and the rows that the other lacks."""
    def only(one, other):
        rows = collections.Counter(one.rows) - collections.Counter(other.rows)
        return one._replace(rows=list(map(wire.cells, rows.elements())))
    answer, beside = only(answer, beside), only(beside, answer)
    return "    " + str({field: value for field, value, other in zip(Answer._fields, answer, beside)
                         if value != other})[:400]


def difference(answers):
    """What is wrong with the three answers to one statement, or None.

    Rows are sorted first: without ORDER BY their order is the plan's, and statistics choose that.
    """
    true, twin, other = (answer._replace(rows=sorted(answer.rows)) for answer in answers)
    if true != other:
        return f"depends on hidden values:\n{brief(true, other)}\n{brief(other, true)}"
    # The number of warnings depends on the plan, and a refusal has words of its own.
    true, twin = true._replace(words=None), twin._replace(words=None)
    if true != twin:
        return (f"differs from the twin:\n{brief(true, twin)}\n{brief(twin, true)}\n"
                f"    {answers[0].words}")
    return None
