"""Django's ORM on the tables people and sales, which exist. Prints what it saw as JSON."""
import json
import os
import urllib.parse

import django
from django.conf import settings
from django.db import DatabaseError, models, transaction

url = urllib.parse.urlsplit(os.environ["DATABASE_URL"])
settings.configure(DATABASES={"default": {
    "ENGINE": "django.db.backends.postgresql", "NAME": url.path[1:], "USER": url.username,
    "HOST": url.hostname, "PORT": url.port}})
django.setup()


class Person(models.Model):
    org = models.IntegerField()
    name = models.TextField()
    email = models.TextField()

    class Meta:
        app_label, db_table = "shop", "people"


class Sale(models.Model):
    person = models.ForeignKey(Person, models.DO_NOTHING)

    class Meta:
        app_label, db_table = "shop", "sales"


def refusal(write):
    try:
        write()
    except DatabaseError as error:
        return str(error).split(":")[0]


people = Person.objects.order_by("id")
totals = Sale.objects.values("person__email").annotate(count=models.Count("id"))
counted = people.annotate(count=models.Count(models.expressions.RawSQL("1", ())))
seen = {
    "people": [[person.name, person.email] for person in counted],
    "sales": [list(row.values()) for row in totals],
    "found": people.filter(email__startswith="ann").count(),
}
with transaction.atomic():
    ann = people.select_for_update().get(id=1)
    ann.name = "Anne"
    ann.save(update_fields=["name"])
Person.objects.create(org=7, name="Di", email="di@z.org")
people.filter(name__in=["Bob", "Cy"]).delete()
seen["refused"] = [refusal(ann.save), refusal(lambda: people.update(org=8))]
print(json.dumps(seen))
