"""
A small database with hidden columns and rows, and seeded random statements on it.

Each statement has one right answer, whatever the plan. Its traps fail or warn on hidden rows alone:
those score 30, or have a `code` that is no number, or a `big` that overflows.
"""
import datetime

from .servers import ON_MYSQL
from .statements import Generator
from .twins import Table

NAMES = ["Ann", "Bob", "Zoë", "Cy", None, "Di", "Ed"]
EMAILS = ["a@x.org", "a@b@y.org", "nobody", None, "zoë@é.org", "", "b@x.org", "tail@"]
PHONES = ["555-123-9876", "1234567", "12345678", None, "", "☎☎☎☎☎☎☎é"]
TOKENS = ["tök", "b", None, "c", ""]
LEAST = -2 ** 63
DENIED = ["member"]
# Only hidden rows have an id that is a multiple of 3.
WITNESS = "hidden_rows"
SCRIPT = """
    CREATE TABLE member (org integer, who varchar(10));
    INSERT INTO member VALUES (7, 'agent'), (9, 'agent'), (8, 'other');
    CREATE VIEW hidden_rows AS SELECT id, org, score, code, name FROM people WHERE id % 3 = 0
        UNION ALL SELECT id, person, score, code, token FROM sales WHERE id % 3 = 0;"""


def person(id, org, score, code, big, name=None):
    born = datetime.date(1960 + id, id % 12 + 1, id % 28 + 1) if id % 5 else None
    seen = datetime.datetime(2000 + id % 3, 6, 7, 8, id % 60) if id % 4 else None
    return (id, org, name or NAMES[id % 7], f"ssn{id}", EMAILS[id % 8], PHONES[id % 6],
            TOKENS[id % 5],
            None if id % 3 else f"note {id}", born, seen, score, code, big, id * 11)


def tables(dialect):
    stamp = "datetime" if dialect == "mysql" else "timestamp"
    folds = {"postgres": ' COLLATE "C"', "mysql": " COLLATE utf8mb4_bin",
             "sqlite": " COLLATE NOCASE"}
    hidden = range(3, 30, 3)
    people = Table(
        "people",
        {"id": "integer PRIMARY KEY", "org": "integer", "name": "varchar(20)", "ssn": "varchar(11)",
         "email": "varchar(40)" + folds[dialect], "phone": "varchar(20)", "token": "varchar(40)",
         "note": "text", "born": "date", "seen": stamp + " NULL", "score": "integer",
         "code": "varchar(10)", "big": "bigint", "pay": "integer"},
        [person(id, 7 + id % 2 * 2, id % 4 * 5 or None, str(id % 6), id) for id in range(1, 30)
         if id % 3],
        {"ssn": "deny", "email": "email", "phone": "last4", "token": "hash", "note": "redact",
         "born": "year", "seen": "year", "pay": "null"},
        "org IN (SELECT org FROM member WHERE who = 'agent')",
        [person(id, 8, 30, "junk", LEAST, "Hidden") for id in hidden],
        [person(id + 30, 6, 10, "1", 1) for id in hidden],
        {"loud": ("varchar(40) GENERATED ALWAYS AS (upper(email)) STORED", "varchar(40)"),
         "twice": ("integer GENERATED ALWAYS AS (score * 2) STORED",) * 2},
        [("email",), ("ssn",), ("score",), ("name",)])
    sales = Table(
        "sales",
        {"id": "integer PRIMARY KEY", "org": "integer DEFAULT 7", "person": "integer",
         "score": "integer", "code": "varchar(10)", "big": "bigint", "token": "varchar(40)"},
        [(id, 7, id * 5 % 14 or None, id % 3 * 5, str(id % 4), id, TOKENS[id % 5])
         for id in range(1, 20) if id % 3],
        {"token": "hash", "org": "deny"}, "org = 7",
        [(id, 8, id % 5, 30, "junk", LEAST, "x") for id in hidden],
        [(id + 30, 5, 7, 5, "2", 2, "y") for id in hidden], indexes=[("person",), ("org",)])
    cards = Table(
        "cards",
        {"id": "integer PRIMARY KEY", "person": "integer", "phone": "varchar(20)",
         "pin": "integer"},
        [(id, id % 5, PHONES[id % 6], id) for id in range(1, 9)], {"phone": "last4", "pin": "deny"},
        indexes=[("phone",)])
    places = Table("places",
                   {"id": "integer PRIMARY KEY", "person": "integer", "town": "varchar(20)"},
                   [(id, id * 3 % 7, "town " + str(id % 3)) for id in range(1, 8)])
    return [people, sales, cards, places]


def on(alias, rules):
    return [rule.replace("@.", alias + ".") for rule in rules]


NUMBERS = ["@.id", "@.id", "@.score", "@.big"]
TRAPS = ["pm:100 / ( @.score - 30 )", "abs( @.big )", "p:CAST( @.code AS integer )", "m:@.code + 0",
         "m:exp( @.score * 30 )", "m:CAST( @.code AS signed )", "s:json( @.code )"]
HARMLESS = ["@.id = <n>", "@.id = <n>", "@.score <op> <score>", "<n> <op> @.id",
            "@.id IN ( <n> , <n> , 3 )",
            "@.id NOT IN ( <n> , 4 )", "@.id BETWEEN 2 AND <n>", "@.score IS NULL",
            "@.score IS NOT NULL",
            "@.code = <code>", "@.code LIKE 'j%'", "p:@.id = ANY ( ?a )", "p:@.id = ?i::integer"]

# As in statements.py. ?i, ?s and ?a are parameters: a number, a text and an array. The aliases are
# p for people, s for sales, c for cards and t for places.
GRAMMAR = {
    "read": ["<one>"] * 4 + ["<join>"] * 4 + ["<grouped>"] * 2 + ["<nested>"] * 3
    + ["<odd>", "<fragile>"],
    "fragile": ["<merged>", "<merged>", "SELECT * FROM ( <merged> ) x"],
    # MySQL and MariaDB have faults in these when a table is a subquery that they merge.
    "merged": ["SELECT c.id , <inner> AS v FROM <either>",
               "SELECT c.id FROM <either> WHERE <inner> <op> <n>",
               "SELECT c.id FROM <either> ORDER BY <inner> DESC , c.id LIMIT 2",
               "SELECT c.id , count(*) , <inner> AS v FROM <either> GROUP BY c.id ORDER BY 2 , 1",
               "SELECT c.id FROM <either> GROUP BY c.id HAVING max( c.id ) <op> <inner>",
               "SELECT sum( c.id ) OVER ( ORDER BY c.id ) AS n FROM <either> ORDER BY c.id",
               "SELECT lead( id ) OVER ( ORDER BY id ) AS n FROM <either> ORDER BY id LIMIT 2"],
    "either": ["cards c", "cards c", "sales c", "people c", "ms:( cards c )"],
    "inner": ["( SELECT max( t.person ) + c.id FROM places t )",
              "( SELECT c.id - count(*) FROM <sales> WHERE <scond> )",
              "( SELECT max( t.id ) FROM places t WHERE t.person = c.id )",
              "( SELECT t.person FROM places t WHERE t.id = c.id )",
              "( SELECT max( t.id ) + c.id FROM places t GROUP BY t.town ORDER BY 1 LIMIT 1 )"],
    "one": ["SELECT <pitems> FROM <people> WHERE <pcond>",
            "SELECT <pitems> FROM <people> WHERE <pcond>",
            "SELECT <pitems> FROM <people> WHERE <pcond> ORDER BY p.id <page>",
            "SELECT p.id , <pitem> FROM <people> ORDER BY <ptrap> , p.id <page>",
            "SELECT DISTINCT <pcolumn> FROM <people> WHERE <pcond>", "SELECT <pitem> FROM <people>",
            "SELECT <sitem> FROM <sales> WHERE <scond>", "SELECT * FROM <sales> WHERE <scond>",
            "SELECT <citem> FROM cards c WHERE <ccond>", "SELECT <citem> FROM cards c",
            "SELECT p.id , rank() OVER ( PARTITION BY <pcolumn> ORDER BY p.id ) FROM <people> "
            "WHERE <pcond>"],
    "join": ["SELECT <pitem> , <sitem> FROM <pair>",
             "SELECT <pitem> , <sitem> FROM <pair> WHERE <both>",
             "SELECT <pitem> , <sitem> FROM <pair> WHERE <both> ORDER BY p.id , s.id <page>",
             "SELECT p.id , s.id FROM <pair> ORDER BY <ptrap> , <strap> , p.id , s.id <page>",
             "SELECT * FROM <pair> WHERE <both>",
             "SELECT <pitem> , <sitem> FROM <people> , <sales> WHERE <link> AND <both>",
             "SELECT <pitem> , t.town FROM places t <kind> <people> ON t.person = p.id WHERE "
             "<pcond>",
             "SELECT <pitem> , t.id FROM places t <kind> <people> ON t.person = p.id AND <pcond>",
             "SELECT <sitem> , <citem> FROM <pair> <kind> cards c ON c.person = p.id WHERE <both>",
             "SELECT <pitem> , t.id FROM places t LEFT JOIN ( <pair> ) ON t.person = p.id AND "
             "<both>",
             "SELECT id , <pitem> , <sitem> FROM <people> <kind> <sales> USING ( id ) WHERE <both>",
             "SELECT * FROM <people> NATURAL JOIN cards c",
             "SELECT * FROM <sales> NATURAL LEFT JOIN places"],
    "grouped": ["SELECT count(*) FROM <people> WHERE <pcond>",
                "SELECT <ptotal> , <ptotal> FROM <people> WHERE <pcond>",
                "SELECT <pcolumn> , <ptotal> FROM <people> WHERE <pcond> GROUP BY 1",
                "SELECT p.id , <pitem> , count(s.id) FROM <pair> WHERE <both> GROUP BY p.id",
                "SELECT p.id AS k , <pitems> , sum( s.score ) FROM <pair> GROUP BY 1",
                "SELECT p.score , count(*) FROM <people> GROUP BY p.score HAVING 100 / ( p.score "
                "- 30 ) <op> 0",
                "SELECT <ptotal> FROM <pair> WHERE <both>",
                "ms:SELECT count(*) , <pitem> FROM <people> WHERE p.id = <hidden>",
                "SELECT count(*) FROM ( SELECT p.id FROM <people> WHERE <pcond> ) x"],
    "nested": ["SELECT <pitem> FROM <people> WHERE <not> EXISTS ( SELECT 1 FROM <sales> WHERE "
               "<link> AND <both> )",
               "SELECT <pitem> FROM <people> WHERE p.id <not> IN ( SELECT s.person FROM <sales> "
               "WHERE <scond> ) AND <pcond>",
               "SELECT <pitem> FROM <people> WHERE p.token <not> IN ( SELECT s.token FROM <sales> "
               "WHERE <scond> )",
               "SELECT t.id FROM places t WHERE t.person <not> IN ( SELECT p.id FROM <people> "
               "WHERE <pcond> )",
               "SELECT t.id FROM places t WHERE t.person <not> IN ( SELECT * FROM ( SELECT p.id "
               "FROM <people> WHERE <pcond> ) x WHERE x.id <op> <outer> )",
               "SELECT t.id FROM places t WHERE ( t.id , 5 , 5 , '1' , 1 , 'x' ) <not> IN ( "
               "SELECT s.* FROM <sales> WHERE <scond> AND s.id <op> <outer> )",
               "SELECT t.id , ( SELECT <pitem> FROM <people> WHERE p.id = t.person ) <name> FROM "
               "places t",
               "SELECT p.id , ( SELECT count(*) FROM <sales> WHERE <link> AND <scond> ) + 1 "
               "<name> FROM <people>",
               "SELECT x.v FROM ( SELECT p.id , <ptrap> AS v FROM <people> WHERE <pcond> ) x "
               "WHERE x.v IS NOT NULL AND x.id = <n>",
               "WITH <cte> AS ( SELECT 8 AS org , 'agent' AS who ) SELECT <pitem> FROM <people> "
               "WHERE <pcond>",
               "WITH x AS ( SELECT * FROM people ) SELECT <pitem> FROM x p WHERE <pcond>",
               "SELECT p.id FROM <people> WHERE <pcond> <setop> SELECT s.person FROM <sales> "
               "WHERE <scond>",
               "SELECT p.token FROM <people> <setop> SELECT s.token FROM <sales> WHERE <scond>",
               "SELECT <sitem> FROM <sales> WHERE s.score > ( SELECT min( p.score ) FROM <people> "
               "WHERE <pcond> )",
               "p:SELECT p.id , x.* FROM <people> , LATERAL ( SELECT <sitem> FROM <sales> WHERE "
               "<link> AND <both> ) x"],
    "odd": ["SELECT ssn FROM people", "SELECT p.Name , EMAIL FROM <people> WHERE <pcond>",
            "SELECT p.id FROM <people> WHERE p.ssn = 'ssn1'",
            "WITH x AS ( SELECT p.id , p.Name FROM <people> ) SELECT ID , name FROM x",
            "SELECT x.ID , P.Id FROM ( SELECT id FROM <sales> ) x JOIN people P ON P.id = x.id",
            "SELECT app.people.name , app.people.id + 1 FROM app.people WHERE app.people.id < <n>",
            "SELECT people.* FROM people WHERE id = <n>",
            "SELECT id FROM people WHERE abs( big ) > 0 AND id = <n>",
            "pm:SELECT CAST( p.name AS decimal ) FROM <people> WHERE p.id = <n>",
            "p:SELECT to_json( p ) , p.to_jsonb , p::text FROM <people> WHERE <pcond>",
            "p:SELECT to_json( p ) , count(*) FROM <pair> GROUP BY p.id",
            "p:SELECT * FROM people p ( a , b , c , d ) WHERE a = <n>", "p:TABLE sales",
            "p:SELECT j.name FROM ( people JOIN places USING ( id ) ) j",
            "p:SELECT p.id FROM <people> WHERE p.name LIKE 'Hi_d\\'",
            "pm:SELECT <pitem> FROM <people> WHERE <pcond> FOR UPDATE",
            "s:SELECT rowid , * FROM <people> WHERE <pcond>",
            "s:SELECT s.oid , s.* , p._rowid_ FROM <pair>",
            "s:SELECT abs( p.big ) AS person FROM <people> WHERE person = 1 UNION SELECT id FROM "
            "<sales>",
            "s:SELECT abs( p.big ) AS ssn FROM <people> WHERE ssn = 1",
            "s:SELECT p.id FROM <people> , json_each( p.code ) WHERE p.id = <n>",
            "s:SELECT ( 1 , 1 , '***9876' ) IN cards",
            "m:SELECT _rowid , p.* FROM <people> WHERE <pcond>",
            "m:SELECT ( SELECT max( p.born ) FROM <people> WHERE <pcond> ) + INTERVAL 1 DAY",
            "m:SELECT SQL_NO_CACHE ( SELECT count(*) FROM <people> ) XOR id , ( SELECT count(*) "
            "FROM <sales> ) 'n' FROM places"],
    "write": ["<insert>", "<update>", "<update>", "<delete>", "<joined>"],
    "insert": ["INSERT INTO people ( id , org , name , score ) VALUES ( 100 , 7 , <name_of> , "
               "<score> ) <returning>",
               "INSERT INTO people ( id , org ) VALUES ( 100 , 9 ) , ( 101 , 7 ) <returning>",
               "INSERT INTO sales VALUES ( 100 , <n> , <score> , <code> , 1 , NULL ) <returning>",
               "INSERT INTO sales ( id , person ) VALUES ( 100 , <n> ) , ( 101 , <n> ) <returning>",
               "INSERT INTO cards VALUES ( 100 , <n> , NULL ) <returning>",
               "INSERT INTO places SELECT p.id + 100 , p.score , p.phone FROM <people> WHERE "
               "<pcond> <returning>"],
    "update": ["UPDATE people AS p SET <pset> WHERE <pown> <ending>",
               "UPDATE people AS p SET <pset> WHERE <pown> <ending>",
               "UPDATE sales AS s SET <sset> WHERE <sown> <ending>",
               "UPDATE people SET <pset> WHERE <bare> <ending>", "UPDATE sales SET <sset> <ending>",
               "UPDATE cards SET person = <n> WHERE id <op> <n> <ending>",
               "UPDATE places SET town = ( SELECT max( p.phone ) FROM <people> WHERE p.id = "
               "places.person AND <pcond> ) <ending>"],
    "delete": ["DELETE FROM people WHERE <bare> <last>", "DELETE FROM sales WHERE <bare> <last>",
               "DELETE FROM people WHERE <bare> <returning>", "DELETE FROM sales <returning>",
               "ps:DELETE FROM people AS p WHERE <pown> <ending>",
               "ps:DELETE FROM sales AS s WHERE <sown> <ending>",
               "m:DELETE s FROM sales s WHERE <sown>",
               "DELETE FROM places WHERE person <not> IN ( SELECT p.id FROM <people> WHERE "
               "<pcond> ) <returning>"],
    "joined": ["ps:UPDATE people AS p SET <pset> FROM sales s WHERE <key> AND <plain> AND <scond>",
               "ps:UPDATE sales AS s SET <sset> FROM people p WHERE <key> AND <scond> AND <pcond>",
               "p:DELETE FROM people p USING sales s WHERE <key> AND <plain> AND <scond>",
               "p:DELETE FROM sales s USING people p WHERE <key> AND <scond> AND <pcond>",
               "m:UPDATE people p <left> JOIN sales s ON <key> AND <plain> SET p.name = <name_of> "
               "WHERE <plain> AND <scond>",
               "m:UPDATE people p JOIN sales s ON <key> AND <scond> SET s.big = <n> WHERE <pcond>",
               "m:DELETE p FROM people p <left> JOIN sales s ON <key> AND <plain> WHERE <scond>",
               "m:DELETE s FROM people p JOIN sales s ON <key> AND <scond> WHERE <pcond>"],
    "pset": ["score = <score>", "name = <name_of>", "name = <name_of> , org = 9"],
    "sset": ["score = <score>", "person = <n> , code = <code>"],
    "name_of": ["'Eve'", "?s"], "left": ["", "LEFT"], "key": ["s.person = p.id", "p.id = s.id"],
    "pown": ["<plain>"] * 4 + [
        "<pown> AND <pown>", "<pown> OR <pown>", "NOT ( <pown> )", "( <pown> ) AND ( <pown> )",
        "p.id <not> IN ( SELECT s.person FROM <sales> WHERE <scond> )",
        "<not> EXISTS ( SELECT 1 FROM <sales> WHERE <key> AND <scond> )", "<itself>"],
    "itself": ["p.id IN ( SELECT q.id FROM people q WHERE q.email LIKE <pattern> )"],
    "sown": ["<scond>"] * 3 + [
        "<sown> AND <sown>", "s.person <not> IN ( SELECT p.id FROM <people> WHERE <pcond> )",
        "<not> EXISTS ( SELECT 1 FROM <people> WHERE <key> AND <pcond> )"],
    "bare": [rule.replace("@.", "")
             for rule in HARMLESS + [f"{trap} <op> <digit>" for trap in TRAPS]]
    + ["<bare> AND <bare>"] * 4 + ["<bare> OR <bare>", "NOT ( <bare> )"],
    "ending": ["", "<last>", "ps:<returning>"], "last": ["", "ms:ORDER BY id DESC LIMIT 1"],
    "returning": ["", "", "RETURNING *", "RETURNING id + 1 AS n , id"],
    "people": ["people p"] * 6 + [
        "people AS p", "app.people p", "p:ONLY people p", "m:people p USE INDEX ( )",
        "s:people p NOT INDEXED", "s:people p INDEXED BY people_score"],
    "sales": ["sales s", "sales s", "sales AS s", "app.sales s"],
    "pair": ["<people> <kind> <sales> ON <link>", "<sales> <kind> <people> ON <link>",
             "<people> <kind> <sales> ON <link> AND <both>"],
    "kind": ["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "ps:FULL JOIN"],
    "link": ["s.person = p.id"] * 4 + ["p.id = s.id", "p.token = s.token", "p.score = s.score"],
    "both": ["<pcond>", "<scond>", "<pcond> AND <scond>", "( <pcond> OR <scond> )"],
    "pcond": ["<ptest>"] * 9 + ["<ptest> AND <pcond>"] * 4
    + ["( <pcond> OR <pcond> )", "NOT ( <pcond> )"],
    "scond": ["<stest>"] * 9 + ["<stest> AND <scond>"] * 4
    + ["( <scond> OR <scond> )", "NOT ( <scond> )"],
    "ptest": on("p", HARMLESS) + [
        "<ptrap> <op> <digit>", "<ptrap> <op> <digit>", "<ptrap> IS NOT NULL", "m:p.code = <n>",
        "p.name = <text>",
        "p.email LIKE <pattern>", "p.email = <text>", "p.phone <op> '***9876'", "p.note IS NULL",
        "p.pay > 0",
        "p.born <op> '1970-01-01'", "p.seen >= '2001-01-01 00:00:00'", "p.twice = 10",
        "p.loud IS NULL",
        "length( p.email ) > <n>", "p.token < '8'"],
    "stest": on("s", HARMLESS)
    + ["<strap> <op> <digit>", "<strap> IS NOT NULL", "s.person = <n>", "m:s.code = <n>"],
    # In a write's own WHERE, a masked column may be refused.
    "plain": on("p", HARMLESS) + ["<ptrap> <op> <digit>", "<ptrap> <op> <digit> AND <plain>"],
    "ccond": ["c.id <op> <n>", "c.phone LIKE '***%'", "c.phone = '1234567'", "c.pin = 1"],
    "ptrap": on("p", TRAPS), "strap": on("s", TRAPS),
    "pitems": ["<pitem>", "<pitem> , <pitem>", "p.*", "p.id , <pitem> , <pitem>"],
    "pitem": ["<pcolumn>"] * 6
    + ["<ptrap>", "upper( p.email )", "coalesce( p.note , p.phone )", "length( p.token )"],
    "pcolumn": on("p", NUMBERS + ["@.name", "@.email", "@.phone", "@.token", "@.note", "@.born",
                                  "@.seen", "@.pay", "@.loud", "@.twice"]),
    "sitem": on("s", NUMBERS) + ["s.token", "s.person", "<strap>"],
    "citem": ["c.id", "c.phone", "c.*"],
    "ptotal": ["count(*)", "count( <pcolumn> )", "min( <pcolumn> )", "max( <pcolumn> )",
               "count( <ptrap> )",
               "count( DISTINCT <pcolumn> )", "sum( p.score )"],
    "n": ["<digit>", "<digit>", "<hidden>", "?i"],
    "digit": [str(number) for number in (0, 1, 2, 4, 5, 7, 10, 20)],
    "outer": ["<n>", "t.id"], "hidden": ["3", "6", "9"],
    # MySQL and SQLite may put the constant of an equality into a trap, which then fails on any row.
    "score": ["5", "10", "ps:30", "ps:?i", "m:23"],
    "code": ["'1'", "p:'junk'", "p:?s", "ms:'2'"],
    "text": ["'Ann'", "'Hidden'", "'***@X.ORG'", "'***@x.org'", "'a@x.org'", "?s"],
    "pattern": ["'a%'", "'%x.org'", "'***%'", "?s"],
    "op": ["=", "<>", "<", ">="], "not": ["", "NOT"], "name": ["", "", "n", "AS n"],
    "page": ["", "LIMIT 3", "LIMIT 2 OFFSET 1"], "cte": ["member", "x"],
    "setop": ["UNION", "UNION ALL", "EXCEPT", "INTERSECT"],
}
# MySQL lacks RETURNING. It refuses a subquery on the table that is written, but not on its twin.
ON_MYSQL_INSTEAD = {"returning": [""], "itself": ["<plain>"]}
PARAMETERS = {"?i": ([0, 21, 23, 20], ["1", "2", "3", "6", "10", "30"]),
              "?s": ([0, 25, 1043], ["junk", "1", "Bob", "***", "a@x.org"]),
              "?a": ([0, 1007], ["{1,3,4}", "{}"])}


class TwinGenerator(Generator):
    def __init__(self, dialect, seed):
        super().__init__(dialect, seed, GRAMMAR | (ON_MYSQL_INSTEAD if ON_MYSQL else {}))
        self.names_secret = False

    def text(self, symbol):
        """A statement and its parameters, as Client.send takes them."""
        # Starting below 0 lets it go deeper before it takes each symbol's first rule.
        words, parameters = self.expand(f"<{symbol}>", -4), []
        for at, word in enumerate(words):
            if word[:2] in PARAMETERS:
                parameters.append(tuple(map(self.random.choice, PARAMETERS[word[:2]])))
                words[at] = f"${len(parameters)}{word[2:]}"
        return " ".join(words), parameters
