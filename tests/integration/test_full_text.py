"""SQLite's virtual tables under table rules: they count as the tables whose rows they show."""
import psycopg
import pytest

from harness import Gateway

SCHEMA = """
CREATE TABLE posts (id INTEGER PRIMARY KEY, body TEXT);
CREATE TABLE secret (id INTEGER PRIMARY KEY, body TEXT);
CREATE TABLE user_stat (id INTEGER PRIMARY KEY, value BLOB);
INSERT INTO posts VALUES (1, 'the levee holds'), (2, 'a levee, a levee and a river');
INSERT INTO secret VALUES (1, 'telltale');
CREATE VIRTUAL TABLE found USING fts5(body, content=posts, content_rowid=id);
CREATE VIRTUAL TABLE five USING fts5(body, content='secret', content_rowid='id');
CREATE VIRTUAL TABLE short USING "FTS5"(body, c = [SECRET]);
CREATE VIRTUAL TABLE four USING fts4(content="secret");
CREATE VIRTUAL TABLE words USING fts5vocab(five, row);
CREATE VIRTUAL TABLE terms USING fts4aux(four);
CREATE VIRTUAL TABLE chained USING fts4(content=words);
CREATE VIEW published AS SELECT body FROM five;
INSERT INTO found (found) VALUES ('rebuild');
INSERT INTO five (five) VALUES ('rebuild');
INSERT INTO four (four) VALUES ('rebuild');
"""
VERBS = ["SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "ALTER"]


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("sqlite", SCHEMA)


@pytest.fixture(scope="module")
def gateway(database):
    with Gateway([
        database.rule("db", allowedVerbs=VERBS, tables={"deny": ["secret", "user_stat"]}),
        database.rule("few", allowedVerbs=VERBS,
                      tables={"allow": ["posts", "found", "five", "made", "published"]}),
        database.rule("all"),
    ]) as started:
        yield started


@pytest.fixture(params=["db", "few"])
def agent(gateway, request):
    with gateway.connect(request.param) as connection:
        yield connection


def refusal(agent, sql):
    with pytest.raises(psycopg.errors.InsufficientPrivilege) as caught:
        agent.execute(sql)
    return str(caught.value)


def test_searches_give_what_they_give_directly(agent, database):
    for sql in ("SELECT rowid, body, rank FROM found WHERE found MATCH 'levee' ORDER BY rank",
                "SELECT bm25(found), bm25(found, 2.0) FROM found WHERE found = 'levee' ORDER BY 1",
                "SELECT highlight(found, 0, '[', ']'), snippet(found, 0, '<', '>', '...', 2)"
                " FROM found('riv*')",
                "SELECT p.id FROM found('holds') f JOIN posts p ON p.id = f.rowid",
                "SELECT rowid FROM found WHERE body MATCH 'levee' AND rank MATCH 'bm25(3.0)'"
                " ORDER BY rank",
                "SELECT body FROM published"):
        assert agent.execute(sql).fetchall() == database.query(sql) != [], sql
    assert agent.execute("SELECT rowid FROM found WHERE found MATCH %s", ["river"]).fetchall() == [
        (2,)]


@pytest.mark.parametrize("module, write, read", [
    ("fts5(a, b UNINDEXED, tokenize = 'porter ascii', prefix='2 3')",
     "INSERT INTO made VALUES ('holding', 'x')", "SELECT rowid FROM made('holds')"),
    ("fts5(body, content=posts, content_rowid=id)",
     "INSERT INTO made (made) VALUES ('rebuild')", "SELECT rowid FROM made('holds')"),
    ("fts5(a, content='')",
     "INSERT INTO made (rowid, a) VALUES (1, 'x')", "SELECT rowid FROM made('x')"),
    ("fts4(a, tokenize=porter)", "INSERT INTO made VALUES ('holding')",
     "SELECT docid FROM made WHERE a MATCH 'holds' AND offsets(made) <> ''"),
    ("rtree(id, low, high)",
     "INSERT INTO made VALUES (1, 2, 3)", "SELECT id FROM made WHERE low < 2.5"),
    ("fts5vocab('found', 'row')", "SELECT 1", "SELECT doc FROM made WHERE term = 'river'"),
])
def test_a_virtual_table_is_created_written_read_and_dropped(agent, module, write, read):
    agent.execute(f"CREATE VIRTUAL TABLE made USING {module}")
    try:
        agent.execute(write)
        assert agent.execute(read).fetchall() == [(1,)]
    finally:
        agent.execute("DROP TABLE made")


def test_what_shows_a_denied_table_is_denied_and_unlisted(agent, gateway):
    for table in ("five", "short", "four", "words", "terms", "chained", "five_data", "five_idx",
                  "four_segdir", "five('telltale')"):
        assert "table_denied" in refusal(agent, f"SELECT * FROM {table}")
    assert "table_denied" in refusal(agent, "INSERT INTO five (five) VALUES ('delete-all')")
    assert agent.execute("SELECT table_name FROM levee_catalog.tables").fetchall() == [
        ("found",), ("posts",), ("published",)]
    assert gateway.query("all", "SELECT term FROM chained") == [("telltale",)]


def test_no_module_can_be_pointed_at_a_denied_table(agent):
    for module in ("fts5(body, content=secret)", "fts5(body, CONT = 'secret')",
                   "fts5(body, c=`secret`)", "fts4(content=secret)", "fts4(content=five_data)",
                   "fts5(term, content=words)", "fts5vocab(five, instance)", "fts4aux(four)"):
        assert "table_denied" in refusal(agent, f"CREATE VIRTUAL TABLE made USING {module}")
    assert "table_denied" in refusal(
        agent, "CREATE VIRTUAL TABLE temp.made USING fts5vocab(main, five, row)")
    for module in ("fts4(content=posts, content=secret)", "fts4(content=a b)", "fts5vocab(a b, c)"):
        assert "content='t'" in refusal(agent, f"CREATE VIRTUAL TABLE made USING {module}")
    assert "function_denied" in refusal(
        agent, "CREATE VIRTUAL TABLE made USING fts4(a, compress=eval, uncompress=eval)")


def test_a_module_does_not_take_over_a_denied_table_as_its_shadow(gateway, database):
    with gateway.connect("db") as agent:
        agent.execute("CREATE VIRTUAL TABLE user USING fts3(a)")
        try:
            with pytest.raises(psycopg.Error):
                agent.execute("DROP TABLE user")
            assert database.query("SELECT count(*) FROM user_stat") == [(0,)]
        finally:
            database.execute("DROP TABLE user")
