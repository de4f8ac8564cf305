"""The limits that bound the time and memory of reading any table."""

MAX_BYTES = 25 * 10**6
TITLE_ROWS = 30
"""How far down the header may stand."""
MAX_COLUMNS = 2000
SHEET_ROWS = 2**20
"""The most rows that a spreadsheet can hold. It may save them all, as blank rows."""
MAX_IGNORED_ROWS = 100_000
"""The most rows that may have nothing in the wanted columns."""

TOO_LONG = f"The table has more than {SHEET_ROWS:,} rows, counting blank ones, which is the limit."

Cells = tuple[int, list[str]]
"""A row's number, as a spreadsheet shows it, and its cells."""
