"""Run other tools in an environment of their own, so that their dependencies never meet ours."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

REQUIREMENTS = Path(__file__).with_name("peers.txt")
ROOT = REQUIREMENTS.parent.parent
ENVIRONMENT = ROOT / ".venv-peers"


def run_peer(module: str, *arguments: object) -> Any:
    """Run a module of this checkout among the peers; return the JSON that it prints last."""
    command = [str(_peer_python()), "-m", module, *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{module} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def _peer_python() -> Path:
    """Return the peers' interpreter, making their environment again if peers.txt has changed."""
    python = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    installed = ENVIRONMENT / REQUIREMENTS.name
    wanted = REQUIREMENTS.read_text()
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing the peers into {ENVIRONMENT.name}", file=sys.stderr)
        venv.create(ENVIRONMENT, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "-qr", REQUIREMENTS], check=True)
        installed.write_text(wanted)
    return python
