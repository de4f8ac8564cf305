"""The `femap` command.

Commands import the app inside their bodies, so that `femap --help` answers at once.
"""

import click

from webapp.cli import analysis, maintenance, measuring, overlay, serving, studies, subjects
from webapp.cli.shell import Commands


@click.group(cls=Commands)
@click.version_option(package_name="femap-lab")
def main() -> None:
    """FEMap Lab learns each person's own facial expressions from video."""


for module in (analysis, maintenance, measuring, overlay, serving, studies, subjects):
    for command in module.COMMANDS:
        main.add_command(command)
