"""Rules of docs/architecture.md that import-linter cannot check."""

import ast
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for floor in ("engine", "femap", "webapp")
    for path in (ROOT / floor).rglob("*.py")
}
MAY_COMMIT = (
    *("app.py", "*/views.py", "cli/*", "workers/*", "jobs/run.py", "database.py"),
    *("imports/*", "maintenance/*"),
)


def test_services_do_not_commit():
    committing = [name for name, text in SOURCES.items() if "session.commit()" in text]
    assert "webapp/app.py" in committing
    assert [n for n in committing if not any(fnmatch(n, f"webapp/{p}") for p in MAY_COMMIT)] == []


def test_the_engine_reads_no_environment_variable():
    reading = [name for name, text in SOURCES.items() if "environ" in text or "getenv" in text]
    assert "femap/parallel.py" in reading
    assert [name for name in reading if name.startswith("engine/")] == []


def test_no_two_classes_have_one_name():
    nodes = (node for text in SOURCES.values() for node in ast.parse(text).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
