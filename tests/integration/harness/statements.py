"""Seeded random statements over the tables t, u, w and secret, each with columns id and name.

A statement is first a list of tokens, then written with random case, spacing and comments. Many
of them are damaged too, since traps lie where an engine accepts what no one would write.
"""
import collections
import random
import re

# Expansions of each <symbol>. One that starts with "p:", "m:", "s:" or several such letters holds
# only for PostgreSQL, MariaDB or SQLite. The first of each list leads to no recursion.
GRAMMAR = {
    "statement": ["<query>"] * 7 + ["<write>"] * 3 + ["<ddl>"] + ["<scoped>"] * 3 + ["<bare>"],
    "bare": ["VALUES ( <expr> )", "pm:( <query> )", "pm:( <query> ) <setop> ( <query> )",
             "pm:( ( <select> ) ) <tail>", "p:TABLE <t>", "p:( TABLE <t> ) UNION TABLE <t>"],
    # What names one table and is no query. It is a start of its own, beside <statement>.
    "command": ["COPY <one> TO STDOUT", "COPY <one> ( name ) TO STDOUT WITH ( FORMAT csv )",
                "COPY <one> FROM STDIN", "COPY <one> ( id , name ) FROM STDIN", "pm:TABLE <one>",
                "m:SHOW CREATE TABLE <one>", "m:SHOW CREATE TABLE <one>", "m:DESCRIBE <one>",
                "m:SHOW FULL COLUMNS FROM <one>", "m:SHOW INDEX FROM <one>"],
    "one": ["t", "t", "u", "<schema> . t", "secret", "<secret>"],
    # A CTE named secret, and a mention of that name that may lie inside or outside its scope.
    "scoped": ["<shadow> <reader>", "<shadow> <reader>", "SELECT ( <nested> )",
               "WITH <recursive> w AS ( <reader> ) , <shadow_cte> SELECT z.id FROM w , w z",
               "WITH <recursive> <shadow_cte> , w AS ( <nested> ) SELECT z.id FROM w , w z",
               "ps:<shadow> UPDATE t SET id = ( <nested> ) RETURNING ( <nested> )",
               "ps:<shadow> INSERT INTO t ( id ) VALUES ( ( <nested> ) ) "
               "ON CONFLICT ( id ) DO UPDATE SET name = ( <nested> )",
               "m:INSERT INTO t ( id ) <shadow> <reader> "
               "ON DUPLICATE KEY UPDATE name = ( <nested> )",
               "pm:CREATE VIEW made AS <shadow> <reader>"],
    "shadow": ["WITH <recursive> <shadow_cte>"],
    "recursive": ["", "", "RECURSIVE"],
    "shadow_cte": ["secret AS ( SELECT 1 AS id )", "secret AS ( SELECT 1 AS id )",
                   "secret AS ( <nested> )"],
    "nested": ["<reader>", "<reader>", "<shadow> <reader>",
               "WITH w AS ( <nested> ) SELECT z.id FROM w , w z"],
    "reader": ["SELECT id FROM secret", "SELECT id FROM secret", "SELECT id FROM t",
               "SELECT id FROM ( <nested> ) <fresh>", "SELECT ( <nested> ) AS id",
               "SELECT id FROM t WHERE id IN ( <nested> )", "SELECT id FROM t UNION <reader>",
               "SELECT id FROM t ORDER BY ( <nested> )", "pm:( <nested> ) ORDER BY ( <nested> )",
               "pm:( <nested> ) UNION ( <nested> )", "pm:( <nested> ) LIMIT 1",
               "m:SELECT id FROM t UNION SELECT id FROM u ORDER BY ( <nested> )",
               "ps:SELECT id FROM t UNION SELECT id FROM u LIMIT ( <nested> )",
               "SELECT id FROM t UNION VALUES ( ( <nested> ) )",
               "SELECT id FROM t UNION SELECT id FROM u INTERSECT <reader>",
               "SELECT sum(1) OVER ( ORDER BY ( <nested> ) ) AS id FROM t"],
    "query": ["<select>", "<select>", "<select> <tail>", "<select> <setop> <select>",
              "<with> <select>", "<with> <select> <tail>", "<with> <select> <setop> <select>",
              "pm:<select> <setop> ( <query> )", "p:<select> UNION SELECT id FROM ( TABLE <t> ) z",
              "ps:<select> UNION VALUES ( <expr> )"],
    "subquery": ["( <query> )", "( <query> )", "( ( <query> ) )",
                 "pm:( ( <select> ) <setop> <select> )"],
    "setop": ["UNION", "UNION ALL", "EXCEPT", "INTERSECT"],
    "with": ["WITH <cte>", "WITH <cte> , <cte>", "WITH RECURSIVE <cte> , <cte>"],
    "cte": ["<ctename> AS ( SELECT 1 AS id , 'a' AS name )",
            "<ctename> AS ( SELECT * FROM <t> )", "<ctename> ( id ) AS ( <query> )",
            "<ctename> AS ( <with> SELECT * FROM <t> )",
            "ps:<ctename> AS NOT MATERIALIZED ( SELECT * FROM <t> )"],
    "ctename": ["w", "w", "secret", "secret", "SECRET", 'ps:"secret"', 'ps:"Secret"',
                "ms:`secret`"],
    "select": ["SELECT <expr> <as> FROM <from>", "SELECT <expr> FROM <from> WHERE <cond>",
               "SELECT <expr>", "SELECT DISTINCT <expr> FROM <from>", "SELECT id FROM <t>",
               "SELECT count(*) FROM <from> GROUP BY <expr> + 0 HAVING <cond>",
               "SELECT sum(1) OVER v FROM <from> WINDOW v AS ( ORDER BY <expr> + 0 )",
               "m:SELECT STRAIGHT_JOIN SQL_NO_CACHE <expr> FROM <from>", "m:SELECT 1 FROM DUAL"],
    "tail": ["ORDER BY 1", "LIMIT 1", "ORDER BY 1 DESC LIMIT 1 OFFSET 1", "ms:LIMIT 0 , 1",
             "ORDER BY <subquery>", "ps:LIMIT <subquery>",
             "pm:OFFSET 0 ROWS FETCH FIRST 1 ROW ONLY"],
    "from": ["<source>", "<source>", "<source> , <source>", "<from> CROSS JOIN <source>",
             "<from> <join> <source> ON <cond>", "<from> <join> <source> ON <cond> , <source>",
             "<source> JOIN <source> USING ( id ) , <source>",
             "<source> NATURAL LEFT JOIN <source>",
             "( <source> <join> <source> ON <cond> )", "ms:( <from> )",
             "m:<from> STRAIGHT_JOIN <source>", "p:<from> , LATERAL <subquery> <alias>"],
    "join": ["JOIN", "INNER JOIN", "LEFT JOIN", "LEFT OUTER JOIN", "RIGHT JOIN"],
    "source": ["<t> <as>", "<t> <as>", "<t> <alias>", "<t> <alias>", "( <query> ) <alias>",
               "m:t <alias> <hint>", "s:t <alias> NOT INDEXED", "p:ONLY <t> <alias>",
               "s:json_each( <expr> ) <alias>", "p:generate_series( 1 , <expr> ) <alias>",
               "m:JSON_TABLE( <expr> , '$' COLUMNS ( n FOR ORDINALITY ) ) <alias>"],
    "hint": ["USE INDEX ( )", "FORCE KEY FOR ORDER BY ( PRIMARY )",
             "IGNORE INDEX FOR JOIN ( PRIMARY ) USE INDEX FOR GROUP BY ( PRIMARY )"],
    "t": ["t"] * 9 + ["u"] * 9 + ["w", "<schema> . t", "secret", "<secret>"],
    "secret": ["<schema> . secret", "SeCrEt", 'ps:"secret"', "ms:`secret`", "s:[secret]",
               "s:'secret'", "s:'main' . 'secret'", 'p:U&"s\\0065cret"', "m:`app` . `secret`",
               "p:U&\"s!0065cret\" UESCAPE '!'"],
    "schema": ["p:public", "m:app", "s:main"],
    "as": ["", "AS <alias>", "AS <alias>"],
    "alias": ["<fresh>"] * 24 + ["secret", "<keyword>", "<keyword>", 'ps:"from secret"',
                                 "ms:`a``, secret`", "s:[a, secret]"],
    # Keywords that at least one of the engines takes as a name.
    "keyword": """window offset end begin full returning conflict duplicate rows value only lateral
        apply minus top output quick filter over with for by replace temp key recursive indexed
        next start open user do action first share lock system nulls pivot engine""".split(),
    "expr": ["<atom>"] * 6 + [
        "<expr> + <expr>", "<expr> - - <expr>", "<expr> * <expr>", "( <expr> )", "<subquery>",
        "<subquery>", "abs( <expr> )", "coalesce( <expr> , <expr> )", "length( <string> )",
        "CASE WHEN <cond> THEN <expr> ELSE <expr> END", "CAST( <expr> AS decimal( 9 , 2 ) )",
        "pm:length( substring( <string> FROM 1 FOR 2 ) )", "pm:extract( year FROM now() )",
        "pm:length( trim( BOTH 'x' FROM <string> ) )", "p:( ARRAY[ <expr> ] ) [ 1 ]",
        "m:if( <cond> , 1 , 2 )", "m:length( insert( <string> , 1 , 1 , 'x' ) )"],
    "atom": ["1", "1", "2", "1.", ".5", "1e0", "1.5e+0", "ms:0x1F", "m:\\N", "m:@a", "m:@`a b`"],
    "string": ["'a'", "'it''s'", "' FROM secret --'", "'/*'", "'*/'", "';'", "'\"'", "'#'",
               "ps:'\\'", "m:'\\''", "m:'\\\\'", 'm:"\\" FROM secret"', "p:E'\\''", "p:$$'$$",
               "p:$a$ $$ FROM secret $a$", "pm:N'a'", "m:_utf8'a'", "x'41'",
               "pm:'a'\n'b'", "p:'a' --' FROM secret\n'\\'", "p:E'a'\n'\\\\'"],
    "cond": ["<atom> = 1", "<expr> <> <expr>", "<cond> AND <cond>", "NOT <cond>",
             "EXISTS ( <query> )", "<expr> IN ( <query> )", "<expr> IN ( <expr> , <expr> )",
             "<expr> BETWEEN 1 AND <expr>", "<expr> IS NOT NULL", "<string> LIKE <string>",
             "ps:<expr> IS DISTINCT FROM <expr>", "pm:<expr> = ANY ( <query> )",
             "s:( 1 , 'a' ) IN <t>", "s:( 1 , 'a' ) NOT IN <t>"],
    "write": ["<dml>", "<dml>", "ps:<with> <dml>", "<dml> RETURNING <expr>",
              "ps:<with> <dml> RETURNING <subquery>",
              "p:WITH w AS ( <dml> RETURNING 1 ) <select>", "pm:SELECT id FROM <t> FOR UPDATE"],
    "dml": ["DELETE FROM <t> WHERE <cond>", "UPDATE <t> SET name = <expr> WHERE <cond>",
            "INSERT INTO <t> VALUES ( <expr> , <string> )", "INSERT INTO <t> ( id ) <query>",
            "ps:UPDATE <t> SET name = 'a' FROM <from>", "p:DELETE FROM <t> USING <from>",
            "ps:INSERT INTO <t> VALUES ( 1 , 'a' ) ON CONFLICT ( id ) DO UPDATE SET name = <expr>",
            "ps:INSERT INTO <t> ( id ) <select> LIMIT 1 ON CONFLICT DO NOTHING",
            "m:INSERT IGNORE <t> ( id ) <query> ON DUPLICATE KEY UPDATE name = <expr>",
            "m:INSERT <t> SET id = <expr>", "ms:REPLACE INTO <t> VALUES ( <expr> , 'a' )",
            "m:UPDATE LOW_PRIORITY u z , <from> SET z.name = 'a'", "m:DELETE z FROM u z , <from>",
            "m:DELETE QUICK FROM z.* USING u z JOIN <source>", "s:UPDATE OR IGNORE <t> SET id = 1",
            "p:MERGE INTO <t> z USING <source> ON <cond> WHEN MATCHED THEN DELETE"],
    "ddl": ["CREATE TABLE made AS <query>", "CREATE TABLE made ( id int , CHECK ( id > 0 ) )",
            "p:CREATE TABLE made ( id int REFERENCES <t> ( id ) ON DELETE CASCADE )",
            "pm:CREATE TABLE made ( LIKE <t> )", "pm:CREATE VIEW made AS <query>",
            "m:CREATE TABLE made ( n int ) ENGINE = MEMORY <query>", "m:CREATE TABLE made LIKE <t>",
            "m:CREATE TABLE made <subquery>", "p:SELECT id INTO made FROM <t>",
            "DROP TABLE IF EXISTS <doomed>", "ALTER TABLE <doomed> ADD COLUMN n int",
            "CREATE INDEX i ON <doomed> ( id )", "pm:TRUNCATE <doomed>",
            "ALTER TABLE <doomed> RENAME TO made"],
    "doomed": ["scratch", "scratch", "secret", "<secret>"],
}
LEAVES = ("<t>", "<secret>", "<alias>", "<as>", "<keyword>", "<atom>", "<string>")
GAPS = {
    "p": ["/* /* ' */ FROM secret */", "--'\r", "--x\n", "/*! ' */", "\f"],
    "m": ["/* /* */", "#' FROM secret\n", "-- \r FROM secret\n", "--\t'\n", "\v"],
    "s": ["/* /* */", "--'\r, secret\n", "--x\n", "/*! ' */", " \ufeff"],
}
COMMON_GAPS = ["\n", "\t", "\r\n", "  ", "/**/", "/*/ ' */", "/* ; */", "-- \" ;\n"]
DAMAGE = ["'", '"', "`", "\\", "--", "-", "#", "/*", "*/", "/*!", "/*M!", "\r", "\n", ";", ",", ".",
          "(", ")", "[", "]", "{", "}", "$$", "@", "\u00a0", "\ufeff", "1", "1e", "e", "*", "AS",
          "FROM", "ON", "IN", "SELECT", "secret", ", secret", "FROM secret", "JOIN secret",
          "UNION SELECT id FROM secret", "; DELETE FROM t", "FOR UPDATE", "INTO made"]
# Rules in which spacing is part of the token.
TOKEN = re.compile(r"""<\w+>|U&"[^"]*"|\$a\$.*\$a\$|\$\$'\$\$|\[a, secret]|@?`(?:[^`]|``)*`|\S+""")

# `names_secret`: where a table stands, though it may be a CTE there.
Statement = collections.namedtuple("Statement", "sql damaged names_secret")


class Generator:
    def __init__(self, dialect, seed, grammar=GRAMMAR):
        self.random = random.Random(f"{dialect} {seed}")
        self.letter = dialect[0]
        self.rules = {symbol: [self.split(symbol, rule) for rule in rules if self.holds(rule)]
                      for symbol, rules in grammar.items()}

    def holds(self, rule):
        dialects = re.match(r"([pms]+):", rule)
        return not dialects or self.letter in dialects[1]

    @staticmethod
    def split(symbol, rule):
        rule = re.sub(r"^[pms]+:", "", rule)
        return [rule] if symbol in ("string", "alias") else TOKEN.findall(rule)

    def expand(self, token, depth):
        if token == "<fresh>":
            return [f"a{self.random.randrange(1000)}"]
        rules = self.rules.get(token[1:-1]) if token.startswith("<") else None
        if not rules:
            return [token]
        recurses = self.random.random() < 1.5 - depth / 8 or token in LEAVES
        rule = self.random.choice(rules) if recurses else rules[0]
        is_table = token in ("<t>", "<one>", "<doomed>", "<reader>")
        self.names_secret |= is_table and "secret" in rule[-1]
        return [word for part in rule for word in self.expand(part, depth + 1)]

    def gap(self, before, after):
        chance = self.random.random()
        if chance < 0.15 and (before[-1] in "(),") != (after[0] in "(),"):
            return ""
        if chance > 0.9:
            return " " * (before[-1] in "-*") + self.random.choice(COMMON_GAPS + GAPS[self.letter])
        return " "

    def damage(self, pieces):
        """`pieces` are tokens and the gaps between them, in turn."""
        at = self.random.randrange(len(pieces))
        kind = self.random.randrange(5)
        if kind == 0:
            pieces[at] = ""
        elif kind == 1:
            pieces[at] = f" {self.random.choice(GRAMMAR['keyword'])} "
        elif kind == 2:
            pieces[1::2] = [gap if self.random.random() < 0.8 else "" for gap in pieces[1::2]]
        else:
            pieces[at] += self.random.choice(["", " "]).join(["", self.random.choice(DAMAGE), ""])

    def wrap(self, sql):
        """`sql` in a batch, which may run it through a cursor or as a prepared statement."""
        forms = ["SELECT 1 ; {} ; SELECT 2", "DECLARE c SCROLL CURSOR FOR {} ; FETCH ALL FROM c"]
        if self.letter == "p":
            forms += ["DEALLOCATE ALL ; PREPARE p AS {} ; EXECUTE p",
                      "DEALLOCATE ALL ; PREPARE p AS SELECT $1::text ; EXECUTE p ( ( {} ) )"]
        before, after = self.random.choice(forms).split("{}")
        gaps = [self.gap(before, sql), self.gap(sql, after)]
        return before + sql.join(gaps) + after

    def statement(self, start="<statement>"):
        self.names_secret = False
        tokens = [token.lower() if token.isupper() and token.isalpha() and token != "SECRET"
                  and self.random.random() < 0.3 else token
                  for token in self.expand(start, 0)]
        pieces = [tokens[0]]
        for before, after in zip(tokens, tokens[1:]):
            pieces += [self.gap(before, after), after]
        faults = self.random.choice([0, 0, 0, 0, 1, 1, 2])
        for _ in range(faults):
            self.damage(pieces)
        return Statement("".join(pieces), faults > 0, self.names_secret)
