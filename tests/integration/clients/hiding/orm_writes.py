"""Writes with SQLAlchemy and Django to a masked and filtered table, and prints what they saw."""
import json
import sys
import urllib.parse

import django
import sqlalchemy
from django.conf import settings
from django.db import DatabaseError, models
from sqlalchemy import orm


def with_sqlalchemy(url):
    class Person(orm.declarative_base()):
        __tablename__ = "clients"
        id = sqlalchemy.Column(sqlalchemy.Integer, primary_key=True)
        org = sqlalchemy.Column(sqlalchemy.Integer)
        name = sqlalchemy.Column(sqlalchemy.String)
        email = sqlalchemy.Column(sqlalchemy.String)

    with orm.Session(sqlalchemy.create_engine(url)) as session:
        people = [Person(org=7, name=name, email=f"{name}@x.org") for name in ("a", "b")]
        session.add_all(people)
        session.commit()
        people[0].name = "A"
        session.delete(people[1])
        session.commit()
        table = Person.__table__
        rows = session.execute(table.update().values(org=7).returning(table)).all()
        session.commit()
        return [list(row) for row in rows]


def with_django(url):
    parts = urllib.parse.urlsplit(url)
    settings.configure(DATABASES={"default": {
        "ENGINE": "django.db.backends.postgresql", "NAME": parts.path[1:], "HOST": parts.hostname,
        "PORT": parts.port, "USER": parts.username}})
    django.setup()

    class Person(models.Model):
        id = models.AutoField(primary_key=True)
        org = models.IntegerField()
        name = models.TextField()
        email = models.TextField()

        class Meta:
            app_label, db_table = "app", "clients"

    first = Person.objects.create(org=7, name="c", email="c@y.org")
    others = Person.objects.bulk_create([Person(org=7, name=name, email="") for name in "de"])
    first.name = "C"
    first.save(update_fields=["name"])
    for person in others:
        person.name = person.name.upper()
    Person.objects.bulk_update(others, ["name"])
    seen = [others[1].delete()[0], Person.objects.update(org=models.F("org") + 0)]
    for refused in (Person.objects.get(pk=first.pk).save, lambda: Person.objects.update(org=8)):
        try:
            refused()
        except DatabaseError as error:
            seen.append(str(error).split(":")[0])
    return seen


print(json.dumps([with_sqlalchemy(sys.argv[1]), with_django(sys.argv[1])]))
