import re
from dataclasses import fields
from pathlib import Path

import pytest

from webapp.cli import main
from webapp.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = (ROOT / "docs" / "commands.md").read_text()


def test_every_setting_and_command_is_documented():
    settings = {f"FEMAP_{setting.name.upper()}" for setting in fields(Settings)}
    assert set(re.findall(r"^\| `(FEMAP_\w+)`", COMMANDS, re.M)) == settings
    assert set(re.findall(r"^\| `femap (\w+)", COMMANDS, re.M)) == set(main.commands)


def test_the_python_example_runs():
    exec(re.search(r"```python\n(.*?)```", COMMANDS, re.S)[1], {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
