"""What masks and row filters cost."""
import statistics

from rig import KEYS, ratio, report

HIDDEN_TABLES = """
    CREATE TABLE person (id int PRIMARY KEY, org int, name text, email text, ssn text);
    INSERT INTO person SELECT i, 7 + i % 2, 'name ' || i, i || '@example.org', i
        FROM generate_series(1, 1000000) i;
    CREATE TABLE sale (id int PRIMARY KEY, org int, person int, amount int);
    INSERT INTO sale SELECT i, 7 + i % 2, 1000000 - i, i FROM generate_series(1, 1000000) i;
"""
HIDING = {"columns": {"person.ssn": "deny", "person.email": "email"},
          "rows": {"person": "org = 7", "sale": "org = 7"}}
# What the rule does, as a user would write it.
BY_HAND = {"email": "'***' || right(p.email, strpos(reverse(p.email), '@')) AS email",
           "p": " AND p.org = 7", "s": " AND s.org = 7"}
BY_RULE = {"email": "p.email", "p": "", "s": ""}
HIDDEN_QUERIES = {
    "look-up by key": "SELECT p.id, p.name, {email} FROM person p WHERE p.id = :id{p}",
    "join on keys": "SELECT s.amount, p.name, {email} FROM sale s JOIN person p ON p.id = s.person"
                    " WHERE s.id = :id{s}{p}",
    "page of 100 rows": "SELECT p.id, p.name, {email} FROM person p WHERE p.id >= :id{p}"
                        " ORDER BY p.id LIMIT 100",
}


def hiding(bench):
    """Both go through Levee: one alias has the rule, and the other gets the query by hand."""
    bench.database.execute(HIDDEN_TABLES)
    bench.database.execute("VACUUM ANALYZE person, sale")
    rules = [bench.database.rule("libpq", **KEYS),
             bench.database.rule("hiding", **KEYS | {"tables": KEYS["tables"] | HIDING})]
    with bench.new_gateway(*rules) as gateway:
        for work, query in HIDDEN_QUERIES.items():
            texts = {"hiding": query.format(**BY_RULE), "libpq": query.format(**BY_HAND)}
            ruled, by_hand = (gateway.query(alias, sql.replace(":id", "2"))
                              for alias, sql in texts.items())
            assert ruled and ruled == by_hand
            times = bench.interleave(list(texts), lambda alias: 1e6 / bench.rate_at(
                gateway.url(alias), f"\\set id 2 * random(1, 499000)\n{texts[alias]};"))
            report(f"Masks and a filter on a million rows, {work}", "≤ 1.2 × the time by hand",
                   ratio(*times.values()),
                   "{:.0f} µs; by hand {:.0f}".format(*map(statistics.median, times.values())))
