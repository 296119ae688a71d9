"""Describes the library as JSON. With the argument "write" it migrates and fills it first."""
import io
import json
import os
import sys

import django
from django.core.management import call_command
from django.db import connection, transaction

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()

from django.contrib.auth.models import Permission, User  # noqa: E402
from library.models import Author, Book  # noqa: E402

if sys.argv[1] == "write":
    call_command("migrate", verbosity=0)
    User.objects.create_user("ann").user_permissions.add(
        Permission.objects.get(codename="add_book"))
    with transaction.atomic():
        zoe, bo, gone = Author.objects.bulk_create(
            Author(name=name) for name in ("Zoë O'Neil", "Bo", "Gone"))
        zoe.book_set.create(title="Dikes 😀", price="12.25")
        bo.book_set.get_or_create(title="Tides", price="0.10")
        gone.book_set.create(title="Lost", price=1)
        Book.objects.update_or_create(author=zoe, defaults={"pages": 320})
    gone.delete()

models = io.StringIO()
call_command("inspectdb", stdout=models)
catalog, cursor = connection.introspection, connection.cursor()
# iterator() reads through a cursor WITH HOLD, and union() puts each query in parentheses.
books = Book.objects.select_related("author").order_by("title").iterator()
names = Author.objects.values_list("name").union(Book.objects.values_list("title"))
print(json.dumps({
    "tables": catalog.table_names(),
    "columns": [column.name for column in catalog.get_table_description(cursor, "book")],
    "references": [[column, table] for column, (_, table)
                   in catalog.get_relations(cursor, "book").items()],
    "indexes": list(catalog.get_constraints(cursor, "book")),
    "books": [[book.author.name, book.title, str(book.price), book.pages] for book in books],
    "names": sorted(name for (name,) in names),
    "models": models.getvalue(),
}))
