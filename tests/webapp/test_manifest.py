import csv
import io
import tracemalloc
import zipfile
from datetime import date

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from femap.labels import CalibrationLabel
from femap.manifest import locate
from webapp.imports.importing import read_manifest
from webapp.imports.plan import Folder

CLEAN = "subject,file,expression,pattern\nzoë,a/b.mp4,happiness,held\np2,c.mp4,,\n"
MEANT = [
    ("zoë", "a/b.mp4", CalibrationLabel("happiness", "held")),
    ("p2", "c.mp4", CalibrationLabel(None, "alternating")),
]


def read(data):
    entries, problems = read_manifest(data, 100)
    return [(entry.subject, entry.file, entry.shows) for entry in entries], problems


def workbook(*sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", " , ").encode(),
        CLEAN.replace("\n", "\n\n,,,\n").encode(),
        ("Films, spring; all files\n\n" + CLEAN).encode(),
        CLEAN.replace("subject,file", "Subject ID,FILE").encode(),
        CLEAN.replace("happiness,held", "Happy,Held").encode(),
        CLEAN.replace("/", "\\").encode(),
        CLEAN.replace("c.mp4,,", "c.mp4,NA,NA").encode(),
        workbook([["Notes"]], [["A title"], [], *csv.reader(io.StringIO(CLEAN))]),
    ],
    ids=range(14),
)
def test_a_manifest_as_people_save_it_means_the_same(data):
    assert read(data) == (MEANT, [])


def test_valid_utf_8_is_never_taken_for_another_encoding():
    rare = "汾伶涤愤汾伶涤愤汾"  # a guess by statistics took this table for Windows-1252
    text = (
        "subject,file,expression,pattern,visit,purpose,group,consent_date,keep_until\n"
        f"Zoë,videos/zoë/film 1.mp4,{rare},,1,calibration,Müller lab,2026-11-23,2031-01-02\n"
    ) + "p01,videos/p01/neutral.mp4,neutral,held,1,calibration,control,2026-03-04,2030-03-14\n" * 3
    assert read(text.encode())[0][0] == (
        "Zoë",
        "videos/zoë/film 1.mp4",
        CalibrationLabel(rare, "alternating"),
    )


def with_sheet_changed(data, old, new):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(data)) as source,
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        assert any(old in source.read(name) for name in source.namelist())
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return buffer.getvalue()


def test_a_sheet_that_understates_its_size_loses_no_rows():
    data = workbook(csv.reader(io.StringIO(CLEAN)))
    assert read(with_sheet_changed(data, b'ref="A1:D3"', b'ref="A1:D2"')) == (MEANT, [])


def test_a_sheet_that_is_damaged_halfway_gets_a_message():
    data = workbook(csv.reader(io.StringIO(CLEAN)))
    with pytest.raises(InputError, match="cannot be opened"):
        read(with_sheet_changed(data, b'<row r="3"', b'<row r="3" <'))


def test_a_note_may_span_lines_but_an_open_quote_swallows_no_rows():
    text = 'subject,file,notes\np1,a.mp4,"tired\nand late"\np2,b.mp4,{}\np3,c.mp4,'
    assert len(read(text.format("fine").encode())[0]) == 3
    with pytest.raises(InputError, match="Row 3 opens a quote"):
        read(text.format('"fine').encode())


def test_a_bad_row_is_named_and_the_others_go_on():
    entries, problems = read((CLEAN + "p3,d.mp4,fear,hold\n,e.mp4\np5,\n").encode())
    assert entries == MEANT
    assert [problem[:6] for problem in problems] == ["Row 4:", "Row 5:", "Row 6:"]
    assert "“hold”" in problems[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"subject,expression\np1,fear", "no column “file”"),
        (b"subject,file\n", "no rows"),
        (b"subject,file,File\na,b,c", "two columns"),
        (b"subject,file\np1,a,b.mp4", "Row 2 has more cells"),
        (b"subject,file\n" + b"a,b\n" * 101, "more than 100 rows"),
        (b"PK\x03\x04 broken", "cannot be opened"),
        (b"", "is empty"),
        (b"subject,file\np\x81,a.mp4", "Save it as CSV"),
        (b"subject,file" + b"\n" * 2**21, "counting blank ones"),
        (b"subject,file\n" * 100_010, "nothing to read"),
    ],
    ids=range(10),
)
def test_a_table_that_cannot_be_used_names_the_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


def with_rows(xml):
    data = workbook([["subject", "file"], ["p1", "a.mp4"]])
    return with_sheet_changed(data, b"</sheetData>", xml + b"</sheetData>")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: with_rows(b"<row>" + b"<c/>" * 2_000_000 + b"</row>"), "more cells"),
        (lambda: with_rows(b"<row>" + b"<c><v>1</v></c>" * 2_000_000 + b"</row>"), "more cells"),
        (lambda: with_rows(b"<row><c/><c/><c/></row>" * 500_000), "more cells"),
        (lambda: with_rows(b'<row><c r="XFD3"/></row>' * 5000), "more cells"),
        (lambda: with_rows(b"<row><c><v>" + b"1" * 60_000_000 + b"</v></c></row>"), "more cells"),
        (lambda: b"subject,file\n" + b"a," * 24_000_000, "limit of 25 MB"),
        (lambda: b"subject,file\n" + b"a," * 12_000_000, "Row 2 cannot be read"),
        (lambda: b"subject,file\n" + b'"a\n",' * 4_800_000, "Row 2 opens a quote"),
        (lambda: b"subject,file" + b"," * 2000 + b"purpose\np1,a.mp4", "2,000 columns"),
    ],
    ids=range(9),
)
def test_an_outsized_table_is_refused_in_little_memory(make, cause):
    data = make()
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            read(data)
        assert tracemalloc.get_traced_memory()[1] < 60 * 10**6
    finally:
        tracemalloc.stop()


def test_a_far_column_is_read():
    rows = [["subject", "file", *["note"] * 300, "purpose"], ["p1", "a", *[""] * 300, "analysis"]]
    for data in (workbook(rows), "\n".join(map(",".join, rows)).encode()):
        assert read(data) == ([("p1", "a", None)], [])


def test_the_blank_rows_that_a_spreadsheet_saves_do_no_harm():
    assert read((CLEAN + ",,,\n" * (2**20 - 3)).encode()) == (MEANT, [])


NAMES = st.text("abé1,;\"'. =", min_size=1, max_size=8).map(lambda text: f"x{text}x")


@given(st.lists(NAMES, min_size=1, max_size=5), st.sampled_from(",;\t"), st.booleans())
def test_file_names_survive_any_separator_and_quoting(names, delimiter, quote_all):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=int(quote_all))
    writer.writerows([("subject", "file"), *(("p1", name) for name in names)])
    assert [file for _, file, _ in read(text.getvalue().encode())[0]] == names


@given(st.one_of(st.binary(), st.text().map(lambda text: (CLEAN + text).encode())))
def test_any_bytes_give_rows_or_a_message(data):
    try:
        entries, problems = read(data)
    except InputError as error:
        assert str(error)
    else:
        assert entries or problems


def test_a_path_in_other_letter_case_finds_its_file(tmp_path):
    (tmp_path / "Visit").mkdir()
    (tmp_path / "Visit" / "A.MP4").touch()
    assert locate(tmp_path, "visit/a.mp4").samefile(tmp_path / "Visit" / "A.MP4")
    with pytest.raises(InputError, match="no such file"):
        locate(tmp_path, "visit/b.mp4")


@pytest.mark.parametrize(
    "text",
    ["2027-03-04", "2027/3/4", "4.3.2027", "4 March 2027", "4 Mar 2027", "2027-03-04 00:00:00"],
)
def test_a_clear_date_is_read(text):
    (entry,), _ = read_manifest(f"subject,file,Keep until\np1,a.mp4,{text}".encode(), 9)
    assert entry.details.keep_until == date(2027, 3, 4)


@pytest.mark.parametrize("text", ["03/04/2027", "2027-02-30", "46450", "soon"])
def test_an_unclear_date_names_its_row(text):
    _, (problem,) = read(f"subject,file,keep_until\np1,a.mp4,{text}".encode())
    assert problem.startswith(f"Row 2: The keep-until date “{text}”")


@pytest.mark.parametrize(
    "name", ["a/b.mp4", "./A/B.MP4", "../study/a/b.mp4", "C:/Data/study/a/b.mp4"]
)
def test_a_browsers_folder_is_searched_like_a_disk(name):
    folder = Folder({"study/a/b.mp4": 1, "study/b.mp4": 1}, "study/manifest.csv")
    assert folder.find(name) == "study/a/b.mp4"
    with pytest.raises(InputError, match="no such file"):
        folder.find("c/b.mp4")


def test_a_visit_is_the_same_with_a_decimal_point():
    entries, _ = read_manifest(b"subject,file,visit\np1,a.mp4,2.0\np1,b.mp4,2\np1,c.mp4,2.05", 9)
    assert [entry.visit for entry in entries] == ["2", "2", "2.05"]


def seats(*rows):
    table = "\n".join(["subject,file,Dyad,face,condition,expression", *rows])
    entries, problems = read_manifest(table.encode(), 100)
    return [(entry.shows, *vars(entry.seat).values()) for entry in entries], problems


def test_a_row_with_a_pair_is_a_conversation_unless_it_calibrates():
    found = seats("a,x.mp4,1.0,Left,talk,", "b,x.mp4,1,right,Talk,", "a,n.mp4,1,,,neutral")
    conversation = [(None, "1", "talk", "left"), (None, "1", "Talk", "right")]
    assert found == ([*conversation, (CalibrationLabel("neutral", "held"), None, None, None)], [])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["a,x,P,,,"], "“P” has only a"),
        (["a,x,P,,talk,", "b,y,P,,quiet,"], "“P, talk” has only a"),
        (["a,x,P,,,", "b,y,P,,,", "c,z,P,,,"], "“P” has 3 people, a, b, c"),
        (["a,x,P,,,", "b,x,P,,,", "a,y,P,,,", "b,y,P,,,"], "a condition or a visit of its own"),
        (["a,x,P,left,,", "b,x,P,left,,"], "both people on the left"),
        (["a,x,P,top,,", "b,x,P,bottom,,"], "must be left or right"),
    ],
)
def test_a_conversation_that_is_not_of_two_is_refused_with_its_cause(rows, cause):
    found, problems = seats(*rows, "m,v,Q,,,", "n,v,Q,,,")
    assert ([seat[1] for seat in found], len(problems)) == (["Q", "Q"], len(rows))
    assert cause in problems[0]
