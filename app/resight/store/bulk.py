"""Inserting many rows, without SQLAlchemy's work for each one."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import Column, Connection, Dialect, Table

from resight.domain.priority import giving_way

ROWS_AT_ONCE = 200


def insert_columns(connection: Connection, table: Table, **columns: Sequence[Any]) -> None:
    """Each column has one value a row."""
    dialect = connection.dialect
    names = ", ".join(map(dialect.identifier_preparer.quote, columns))
    statement = f"INSERT INTO {table.name} ({names}) VALUES ({marks(dialect, len(columns))})"
    bound = (_bound(dialect, table.c[name], values) for name, values in columns.items())
    rows = zip(*bound, strict=True)
    for some in giving_way(iter(lambda: list(islice(rows, ROWS_AT_ONCE)), [])):
        connection.exec_driver_sql(statement, some)


def marks(dialect: Dialect, count: int) -> str:
    """For so many parameters, as the driver writes them."""
    return ", ".join(["?" if dialect.paramstyle == "qmark" else "%s"] * count)


def _bound(dialect: Dialect, column: Column[Any], values: Sequence[Any]) -> Iterable[Any]:
    convert = column.type.dialect_impl(dialect).bind_processor(dialect)
    if convert is None:
        return values
    if values and all(value is values[0] for value in values):
        return [convert(values[0])] * len(values)
    return map(convert, values)
