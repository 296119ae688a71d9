"""Django and SQLAlchemy read and write a table with masks and a filter."""
import pytest
import sqlalchemy
from sqlalchemy import func, orm
from sqlalchemy.ext.automap import automap_base

from harness import CLIENTS
from harness.tools import tool_json

SCHEMA = """
    CREATE TABLE people (id serial PRIMARY KEY, org int, name text, email text, ssn text);
    CREATE TABLE sales (id serial PRIMARY KEY, person_id int REFERENCES people);
    INSERT INTO people (org, name, email, ssn)
        VALUES (7, 'Ann', 'ann@x.org', '1'), (7, 'Bob', 'bob@y.org', '2'), (8, 'Cy', 'cy@y', '3');
    INSERT INTO sales (person_id) VALUES (1), (1), (3);"""
TABLES = {"columns": {"people.ssn": "deny", "people.email": "email"}, "rows": {"people": "org = 7"}}
PEOPLE = [["Ann", "***@x.org"], ["Bob", "***@y.org"]]

pytestmark = pytest.mark.parametrize("path", [
    "libpq", pytest.param("postgres", marks=pytest.mark.slow)])


@pytest.fixture
def url(hosts, serve, path):
    """Both frameworks make the same changes."""
    database = hosts.create(path, SCHEMA)
    verbs = ["SELECT", "INSERT", "UPDATE", "DELETE"]
    yield serve([database.rule("a", tables=TABLES, allowedVerbs=verbs)]).url("a")
    assert database.query("SELECT name, email, ssn FROM people ORDER BY id") == [
        ("Anne", "ann@x.org", "1"), ("Cy", "cy@y", "3"), ("Di", "di@z.org", None)]


def test_django(url):
    assert tool_json(url, "/usr/bin/python3", CLIENTS / "django_people.py") == {
        "people": PEOPLE, "sales": [["***@x.org", 2]], "found": 0,
        "refused": ["column_denied", "row_denied"]}


def test_sqlalchemy(url):
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.pool.NullPool)
    base = automap_base()
    base.prepare(autoload_with=engine)
    Person, Sale = base.classes.people, base.classes.sales
    assert Person.__table__.columns.keys() == ["id", "org", "name", "email"]
    with orm.Session(engine) as session:
        people = session.query(Person).order_by(Person.id)
        assert [[person.name, person.email] for person in people] == PEOPLE
        assert people.filter(Person.email.like("ann%")).count() == 0
        counted = people.outerjoin(Sale).add_columns(func.count(Sale.id)).group_by(Person.id)
        assert [(person.name, count) for person, count in counted] == [("Ann", 2), ("Bob", 0)]
        ann, bob = people.with_for_update()
        ann.name = "Anne"
        session.add(Person(org=7, name="Di", email="di@z.org"))
        session.delete(bob)
        session.commit()
