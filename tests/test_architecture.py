"""Rules of docs/architecture.md that import-linter cannot check."""

import ast
import re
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
BORDERS = ("webapp/cli/*", "webapp/workers/*")
SLOW_TO_IMPORT = {
    *("ai_edge_litert", "alembic", "av", "bs4", "celery", "flask", "flask_migrate", "kombu"),
    *("loky", "matplotlib", "openpyxl", "pandas", "patsy", "psutil", "pysubs2"),
    # Ours that load the decoder, scikit-learn or Matplotlib.
    *("engine.video.frames", "engine.video.preview", "femap.face_models", "femap.reading"),
    *("femap.drawing", "femap.loading", "femap.model", "femap.training"),
    *("webapp.analyses.live_frames", "webapp.exports.contents", "webapp.training.fitting"),
}


def imported_in_functions(text):
    functions = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef))
    for node in (node for function in functions for node in ast.walk(function)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield getattr(node, "module", node.names[0].name)


def test_only_what_is_slow_is_imported_in_a_function_outside_commands_and_workers():
    inner = (text for name, text in SOURCES.items() if not any(fnmatch(name, p) for p in BORDERS))
    modules = {module for text in inner for module in imported_in_functions(text)}
    assert {m if m in SLOW_TO_IMPORT else m.split(".")[0] for m in modules} == SLOW_TO_IMPORT


def test_the_peers_scripts_import_nothing_of_ours():
    """They run in an environment that lacks our dependencies."""
    scripts = [path.read_text() for path in ROOT.glob("benchmarks/peer_*.py")]
    ours = re.compile(r"(from|import) (engine|femap|webapp|benchmarks)\b")
    assert scripts and not any(map(ours.search, scripts))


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
