"""Describes the library as JSON. With the argument "write" it migrates and fills it first."""
import json
import os
import sys

import sqlalchemy as sa
from alembic import autogenerate, command, config, migration
from sqlalchemy.ext.automap import automap_base
from sqlalchemy.orm import Session

engine = sa.create_engine(os.environ["DATABASE_URL"])
writing = sys.argv[1] == "write"
if writing:
    settings = config.Config(attributes={"engine": engine})
    settings.set_main_option("script_location", os.path.dirname(__file__))
    command.upgrade(settings, "head")

base = automap_base()
base.prepare(autoload_with=engine)
Author, Book = base.classes.author, base.classes.book
session = Session(engine)
if writing:
    dikes, gone = Book(title="Dikes 😀", price="12.25"), Author(name="Gone")
    session.add_all([Author(name="Zoë O'Neil", book_collection=[dikes]), gone,
                     Author(name="Bo", book_collection=[Book(title="Tides", price="0.10")])])
    session.commit()
    dikes.pages = 320
    session.delete(gone)
    session.commit()

catalog = sa.inspect(engine)
# Against no models, autogenerate proposes to remove all that it finds.
changes = autogenerate.compare_metadata(
    migration.MigrationContext.configure(session.connection()), sa.MetaData())
print(json.dumps({
    "tables": catalog.get_table_names(),
    "columns": [column["name"] for column in catalog.get_columns("book")],
    "references": [[*key["constrained_columns"], key["referred_table"]]
                   for key in catalog.get_foreign_keys("book")],
    "indexes": [index["name"] for index in catalog.get_indexes("book")],
    "books": [[book.author.name, book.title, str(book.price), book.pages]
              for book in session.query(Book).order_by(Book.title)],
    "changes": sorted([change, target.name] for change, target in changes),
}))
