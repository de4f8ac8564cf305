import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from femap.columns import Column, codebook, csv_pieces, seconds

COLUMNS = [
    Column("name", "text", "A name."),
    seconds("time_s", "A time."),
    Column("count", "integer", "A count."),
    Column("flag", "logical", "A flag."),
]


def rows_of(*parts):
    text = b"".join(csv_pieces(COLUMNS, parts)).decode()
    return list(csv.reader(io.StringIO(text, newline="")))


def test_cells_are_spelt_by_their_type_and_missing_ones_are_empty():
    full = {"name": "=1+1", "time_s": 0.25001, "count": 2**32 - 1, "flag": False, "extra": 1}
    assert rows_of([full, {"name": "NA"}], []) == [
        ["name", "time_s", "count", "flag"],
        ["'=1+1", "0.3", "4294967295", "FALSE"],
        ["NA", "", "", ""],
    ]


@given(st.lists(st.text(st.characters(categories="LNP", include_characters=" \n")), max_size=5))
def test_text_comes_back_as_it_was_apart_from_the_apostrophe(names):
    written = [row[0] for row in rows_of([{"name": name} for name in names])[1:]]
    assert all(cell in (name, f"'{name}") for cell, name in zip(written, names, strict=True))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in written)


def test_the_codebook_comes_from_the_declarations():
    row = codebook({"times": COLUMNS}).iloc[1].tolist()
    assert row == ["times", "time_s", "A time.", "number", "s"]
