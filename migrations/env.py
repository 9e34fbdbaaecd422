"""Runs on the server's own connection, or on the database given as `-x url=...`."""

from alembic import context
from sqlalchemy import Connection, create_engine

from resight.store.tables import schema


def migrate(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=schema, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    migrate(given)
else:
    with create_engine(context.get_x_argument(as_dictionary=True)["url"]).begin() as own:
        migrate(own)
