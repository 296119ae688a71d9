import sqlalchemy as sa
from alembic import op

revision, down_revision = "create", None


def upgrade():
    op.create_table("author", sa.Column("id", sa.Integer, primary_key=True),
                    sa.Column("name", sa.String(40), nullable=False, unique=True))
    op.create_table("book", sa.Column("id", sa.Integer, primary_key=True),
                    sa.Column("author_id", sa.Integer, sa.ForeignKey("author.id"), nullable=False),
                    sa.Column("title", sa.String(20), nullable=False, comment="As printed"),
                    sa.Column("cost", sa.Numeric(10, 2), nullable=False),
                    sa.Column("state", sa.Enum("draft", "done", name="state")))
