import sqlalchemy as sa
from alembic import op

revision, down_revision = "alter", "create"


def upgrade():
    op.add_column("book", sa.Column("pages", sa.Integer, nullable=False, server_default="0"))
    op.alter_column("book", "title", type_=sa.String(200))
    op.alter_column("book", "cost", new_column_name="price")
    op.drop_column("book", "state")
    sa.Enum(name="state").drop(op.get_bind())
    op.create_index("book_title", "book", ["title"])
