"""Tables of markers and reference episodes, and the times in them."""

import io
import unicodedata
from datetime import time

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from femap.events import Choice, Events, EventStatus, Matcher, RecordingInfo, open_sheet
from femap.names import path_parts
from femap.times import parse_tick
from webapp.recordings.times import clock


def placements(data, path="é.mp4", ticks=36_000):
    known = [RecordingInfo("r", "Zoë", "Müller lab", "1", path_parts(path), ticks)]
    events = Events.read(open_sheet(data, Choice()), Choice()).narrowed(known)
    return events.with_unit_checked(known).of(known[0], Matcher(events.by_scope, known))


def marks(*arguments):
    return [(*each.span, each.event.stimulus) for each in placements(*arguments) if each.span]


@pytest.mark.parametrize(
    ("folder", "expected", "unclear"),
    [("/home/lab/day1", ["a", "c"], []), ("day2", ["b", "c"], []), ("", ["c"], ["a", "b"])],
)
def test_a_folder_decides_between_files_of_one_name(folder, expected, unclear):
    text = b"name,start,end,file\na,0,1,./day1/v.mp4\nb,0,1,C:\\lab\\Day2\\v.mp4\nc,0,1,v.mp4"
    found = placements(text, f"{folder}/v.mp4")
    for status, names in {EventStatus.PLACED: expected, EventStatus.UNCLEAR: unclear}.items():
        assert [each.event.stimulus for each in found if each.status == status] == names


def test_minutes_that_a_spreadsheet_made_hours_are_refused():
    with pytest.raises(InputError, match=r"Row 2: .* turned 24:10 into 24:10:00.* write 1450"):
        marks(b"name,start,end\nfilm,0,24:10:00")


@pytest.mark.parametrize(
    "about",
    [
        unicodedata.normalize("NFD", "ZOË,müller lab,1,films/É.mp4"),
        "zoë,Müller\xa0 lab,1.0,é",
        ",NA,NA,NA",
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_row_finds_its_recording_however_the_names_are_written(about, form):
    text = f"subject,group,visit,recording,name,start,end\n{about},joke,1,2"
    assert marks(text.encode(), unicodedata.normalize(form, "é.mp4")) == [(10, 20, "joke")]


def test_a_point_among_decimal_commas_is_not_guessed_at():
    assert marks(b"name;start;end\na;0.5;1.500") == [(5, 15, "a")]
    with pytest.raises(InputError, match=r"Row 3: “1\.500” could be"):
        marks(b"name;start;end\na;0,5;2\nb;3;1.500")


@pytest.mark.parametrize(
    ("cell", "shown_as"), [(time(3, 10), "h:mm"), (time(0, 3, 10), "h:mm:ss"), (190.0, "General")]
)
def test_a_time_in_a_workbook_means_what_the_cell_shows(cell, shown_as):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["name", "start", "end"])
    book.active.append(["joke", 0, cell])
    book.active["C2"].number_format = shown_as
    book.save(buffer)
    assert marks(buffer.getvalue()) == [(0, 1900, "joke")]


@pytest.mark.parametrize(
    "text", ["75.5", "75,5", "75.5 s", "7.55E+01", "1:15.5", "0:01:15.500", "00:01:15,500"]
)
def test_a_time_can_be_written_in_many_ways(text):
    assert parse_tick(text, "start") == 755


@pytest.mark.parametrize("text", ["1,250.3", "1.250,3", "1\xa0250,3"])
def test_thousands_are_read_where_the_decimals_make_them_clear(text):
    assert parse_tick(text, "end") == 12503


@pytest.mark.parametrize("text", ["", "-1", "soon", "1,234", "nan", "1 5", "1:2:3:4"])
def test_an_unclear_time_is_refused(text):
    with pytest.raises(InputError, match="The start"):
        parse_tick(text, "start")


@given(st.integers(0, 144_000))
def test_a_shown_time_reads_back(tick):
    assert parse_tick(clock(tick), "end") == tick


@given(st.lists(st.tuples(*[st.text("0123456789.,:-a ", max_size=6)] * 3), min_size=1, max_size=4))
def test_a_marker_table_gives_stretches_inside_the_recording_or_a_message(rows):
    text = "\n".join(";".join(row) for row in [("name", "start", "end"), *rows])
    try:
        found = marks(text.encode(), "a.mp4", 600)
    except InputError as error:
        assert "Row" in str(error) or "no rows" in str(error)
    else:
        assert all(0 <= start < end <= 600 and name for start, end, name in found)
