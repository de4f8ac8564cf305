"""Table rows as lines of JSON, which mean the same to SQLite and PostgreSQL."""

import base64
import json
import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from sqlalchemy import Column, Date, DateTime, LargeBinary, Table

ID = "[0-9a-f]{20}"


def to_line(row: Mapping[Any, Any]) -> bytes:
    return json.dumps(dict(row), default=_plain).encode() + b"\n"


def _plain(value: bytes | date) -> str:
    return value.isoformat() if isinstance(value, date) else base64.b64encode(value).decode()


def from_line(table: Table, line: bytes) -> dict[str, Any]:
    return {name: _stored(table.columns[name], value) for name, value in json.loads(line).items()}


def _stored(column: Column[Any], value: Any) -> Any:
    if value is None:
        return None
    # Paths in the data folder are built from these.
    if (column.primary_key or column.name in ("reading", "subject_id")) and not re.fullmatch(
        ID, value
    ):
        raise ValueError("an id is malformed")
    if isinstance(column.type, LargeBinary):
        return base64.b64decode(value)
    if isinstance(column.type, DateTime):
        return datetime.fromisoformat(value)
    return date.fromisoformat(value) if isinstance(column.type, Date) else value
