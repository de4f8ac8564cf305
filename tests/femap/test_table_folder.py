import os
import shutil
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import InputError
from femap import table_folder
from femap.table_folder import MeasuredRows, TableFolder

HEADER = "recording,face,time_s,frame,status\n"


class Archive:
    """Text files stand for videos, and each one's table repeats its text."""

    def __init__(self, root):
        self.root, self.out, self.read = root, root / "out", []

    def add(self, *names):
        for name in names:
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(name)

    def run(self, *names, options=0, meanwhile=lambda: None):
        files = [self.root / name for name in names]
        tables = TableFolder(self.out, files, {"other options": options})
        tables.prepare()

        def update(file):
            def make(recording):
                self.read.append(file)
                row = f"{recording},{file.read_text()},{options}\n"
                meanwhile()
                return MeasuredRows(None, [], [HEADER.encode(), row.encode()])

            return tables.update(file, make, wait=False)

        return list(map(update, files))

    def tables(self):
        paths = [path for path in self.out.rglob("*.csv") if path.is_file()]
        return {
            path.relative_to(self.out).as_posix(): path.read_text().removeprefix(HEADER).strip()
            for path in paths
        }


@pytest.fixture
def archive(tmp_path):
    archive = Archive(tmp_path / "study")
    archive.add("a/talk.mp4", "b/talk.mp4", "c/talk.mp4")
    return archive


@pytest.mark.parametrize(
    "names",
    [
        {"a/talk.mp4": "talk.csv", "a/rest.v2.mp4": "rest.v2.csv"},
        {"a/talk.mp4": "a/talk.csv", "b/Talk.mov": "b/Talk.csv"},
        {"x/1/a.mp4": "x/1/a.csv", "y/1/a.mp4": "y/1/a.csv", "y/2/a.mp4": "2/a.csv"},
        {"a/talk.mp4": "talk.mp4.csv", "a/talk.mov": "talk.mov.csv"},
    ],
)
@pytest.mark.parametrize("one_by_one_first", [False, True])
def test_names_that_collide_get_as_few_folders_as_will_do(archive, names, one_by_one_first):
    archive.add(*names)
    for name in names if one_by_one_first else ():
        archive.run(name)
    assert [outcome.table for outcome in archive.run(*names)] == list(names.values())
    assert archive.tables().keys() == set(names.values())
    assert len(archive.read) == len(names)


def test_a_name_stays_with_its_file_until_a_run_has_both(archive):
    archive.run("a/talk.mp4")
    archive.run("b/talk.mp4")
    later = {"b/talk.csv": "b/talk.mp4,b/talk.mp4,0"}
    assert archive.tables() == {"talk.csv": "talk.mp4,a/talk.mp4,0", **later}
    moved, _ = archive.run("a/talk.mp4", "b/talk.mp4")
    assert "now a/talk.csv" in moved.notes[0]
    assert archive.tables() == {"a/talk.csv": "a/talk.mp4,a/talk.mp4,0", **later}
    assert [archive.run(f"{each}/talk.mp4")[0].table for each in "ac"] == [
        "a/talk.csv",
        "c/talk.csv",
    ]
    assert len(archive.read) == 3


NAMES = [
    "t.mp4",
    "a/t.mp4",
    "a/t.mov",
    "a/T.mp4",
    "b/t.mp4",
    "b/a/t.mp4",
    "a/t.mp4.avi",
    " ../t.mp4",
]


@settings(max_examples=20)
@given(st.lists(st.lists(st.sampled_from(NAMES), min_size=1, unique=True), max_size=4))
def test_any_runs_leave_one_table_for_each_file_and_read_it_once(tmp_path_factory, runs):
    archive = Archive(tmp_path_factory.mktemp("runs"))
    archive.add(*NAMES)
    for names in runs:
        for outcome in archive.run(*names):
            assert archive.tables()[outcome.table].split(",")[1] == outcome.file.read_text()
    rows = [row.split(",") for row in archive.tables().values()]
    files = {archive.root / name for names in runs for name in names}
    assert len(rows) == len({row[0] for row in rows}) == len(archive.read) == len(files)


def rewrite_unnoticed(path):
    """Keep the size and the modification time."""
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("A/TALK.MP4")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file, table: rewrite_unnoticed(file), "the file has changed"),
        (lambda file, table: table.unlink(), "missing"),
        (lambda file, table: os.truncate(table, len(HEADER) + 3), "cut short"),
        (lambda file, table: os.truncate(table, 0), "cut short"),
    ],
)
def test_a_table_that_is_not_the_file_s_is_made_again(archive, change, cause):
    archive.run("a/talk.mp4")
    change(file := archive.root / "a/talk.mp4", archive.out / "talk.csv")
    [outcome] = archive.run("a/talk.mp4")
    assert cause in outcome.notes[0]
    assert archive.tables() == {"talk.csv": f"talk.mp4,{file.read_text()},0"}
    assert sorted(path.name for path in archive.out.iterdir()) == [".femap", "talk.csv"]


def test_a_finished_file_is_not_opened_and_a_touched_one_only_once(archive, monkeypatch):
    archive.run("a/talk.mp4")
    os.utime(archive.root / "a/talk.mp4", (1, 1))
    assert archive.run("a/talk.mp4")[0].state == "skipped"
    monkeypatch.delattr(table_folder, "checksum_of")
    assert archive.run("a/talk.mp4")[0].state == "skipped"


def test_moved_files_and_copied_projects_are_done(archive, tmp_path):
    archive.run("a/talk.mp4", "b/talk.mp4")
    copy = Archive(shutil.copytree(archive.root, tmp_path / "copy"))
    copy.run("a/talk.mp4", "b/talk.mp4")
    (copy.root / "raw").mkdir()
    (copy.root / "a").rename(copy.root / "raw/a")
    assert copy.run("raw/a/talk.mp4")[0].table == "a/talk.csv"
    assert (copy.read, copy.tables()) == ([], archive.tables())


def test_the_table_of_a_deleted_file_is_not_given_to_another(archive):
    archive.run("a/talk.mp4")
    shutil.rmtree(archive.root / "a")
    archive.run("b/talk.mp4")
    assert archive.tables().keys() == {"talk.csv", "b/talk.csv"}


@pytest.mark.parametrize("when", ["before", "meanwhile", "instead"])
def test_a_user_s_own_file_is_left_alone(archive, when):
    def put():
        archive.out.mkdir(exist_ok=True)
        (archive.out / "talk.csv").write_text("my ratings")

    if when == "instead":
        archive.run("a/talk.mp4")
    if when != "meanwhile":
        put()
    with pytest.raises(InputError, match="left as it is"):
        archive.run("a/talk.mp4", meanwhile=put)
    assert archive.tables() == {"talk.csv": "my ratings"}
    assert len(archive.read) == (when != "before")


def test_an_edited_table_is_kept_beside_the_new_one(archive):
    for kept in ("talk.csv.changed", "talk.csv.changed1"):
        archive.run("a/talk.mp4")
        (archive.out / "talk.csv").write_text(HEADER + kept)
        assert kept in archive.run("a/talk.mp4")[0].notes[-1]
        assert (archive.out / kept).read_text() == HEADER + kept
    assert archive.tables() == {"talk.csv": "talk.mp4,a/talk.mp4,0"}


def test_a_file_that_is_still_being_copied_gets_no_table(archive):
    with pytest.raises(InputError, match="changed while"):
        archive.run("a/talk.mp4", meanwhile=lambda: (archive.root / "a/talk.mp4").write_text("on"))
    assert archive.tables() == {}


def test_another_job_passes_over_the_file_and_its_name(archive):
    others = []
    archive.run(
        "a/talk.mp4",
        meanwhile=lambda: others.extend(archive.run("a/talk.mp4") + archive.run("b/talk.mp4")),
    )
    assert [(each.state, each.table) for each in others] == [
        ("busy", ""),
        ("measured", "b/talk.csv"),
    ]


@pytest.mark.parametrize("options", [0, 1])
@pytest.mark.parametrize("names", [["a/talk.mp4"], ["a/talk.mp4", "b/talk.mp4"]])
def test_a_run_may_end_before_any_rename(tmp_path, monkeypatch, names, options):
    rename = Path.replace

    def outcome(fatal, finally_with):
        def replace(path, target):
            if next(renames) == fatal:
                raise KeyboardInterrupt
            return rename(path, target)

        archive, renames = Archive(tmp_path / f"{fatal}-{finally_with}"), count()
        archive.add(*names)
        archive.run(names[0], options=options)
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace)
            try:
                archive.run(*names, options=1)
            except KeyboardInterrupt:
                pass
            else:
                return None
        archive.run(*names, options=finally_with)
        return archive.tables()

    for finally_with in (0, 1):
        whole = Archive(tmp_path / f"whole-{finally_with}")
        whole.add(*names)
        whole.run(*names, options=finally_with)
        for fatal in count():
            if (tables := outcome(fatal, finally_with)) is None:
                break
            assert tables == whole.tables()
