"""No comprehension's variable hides a name that its function takes from outside.

Since 3.12, Python inlines comprehensions (PEP 709). Releases such as 3.12.1 and 3.13.0 can then
take the name for a local of the whole function, and raise UnboundLocalError or use a wrong value.
The source is read rather than run, so that this fails on any Python.
"""

import ast
from pathlib import Path
from textwrap import dedent

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = (".ci", "benchmarks", "engine", "femap", "migrations", "tests", "webapp")
INLINED = (ast.ListComp, ast.SetComp, ast.DictComp)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
SCOPES = (*INLINED, *DEFINITIONS, ast.Lambda, ast.GeneratorExp)


def own_nodes(scope):
    """Yield the nodes of a scope, with the scopes in it but without their contents."""
    for node in ast.iter_child_nodes(scope):
        yield node
        if not isinstance(node, SCOPES):
            yield from own_nodes(node)


def local_names(scope):
    names, declared = set(), set()
    for node in own_nodes(scope):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, (*DEFINITIONS, ast.alias, ast.ExceptHandler)):
            names.add(getattr(node, "asname", None) or node.name)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            declared.update(node.names)
    return names - declared


def outer_names(scope):
    """Return the names that a scope, or one in it, takes from outside."""
    names = set()
    for node in own_nodes(scope):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, SCOPES):
            names |= outer_names(node)
    return names - local_names(scope)


def inlined_into(scope):
    for node in own_nodes(scope):
        if isinstance(node, INLINED):
            yield node
            yield from inlined_into(node)


def hidden_names(source):
    """Return the line and name of each comprehension variable that hides an outer name."""
    return {
        (comprehension.lineno, name)
        for scope in ast.walk(ast.parse(source))
        if isinstance(scope, SCOPES)
        for comprehension in inlined_into(scope)
        for name in local_names(comprehension) & outer_names(scope)
    }


def test_no_comprehension_hides_an_outer_name():
    paths = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")]
    assert ROOT / "femap" / "__init__.py" in paths
    assert [
        f"{path.relative_to(ROOT)}:{line}: rename {name}"
        for path in paths
        for line, name in hidden_names(path.read_text(encoding="utf-8"))
    ] == []


@pytest.mark.parametrize(
    ("first", "second", "hides"),
    [
        ("[cell for cell in row]", "[cell(at) for at in row]", True),
        ("{at: cell for at, cell in row}", "lambda: cell", True),
        ("[{cell for cell in part} for part in row]", "cell(0)", True),
        ("[width for width in row]", "[width for _ in row]", True),
        ("[cell for cell in row]", "[cell for cell in row]", False),
        ("[row for row in row]", "[row for _ in row]", False),
        ("sum(cell for cell in row)", "[cell(at) for at in row]", False),
    ],
)
def test_hidden_names_are_found(first, second, hides):
    source = f"""
        def outer(width):
            def inner(row):
                return {first}, {second}
    """
    assert bool(hidden_names(dedent(source))) == hides
