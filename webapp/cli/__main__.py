"""The entry point for `python -m webapp.cli`, by which workers are started."""

from webapp.cli import main

main(prog_name="femap")
