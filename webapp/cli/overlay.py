"""The command that draws the measures on a video, for a reviewer."""

from pathlib import Path
from typing import Any

import click

from webapp.cli.analysis import report
from webapp.cli.shell import mirrored_option, progress_bar, rest_option, say


@click.command()
@click.argument("video", type=click.Path(path_type=Path))
@click.argument("out", metavar="OUT.mp4", type=click.Path(path_type=Path))
@click.option(
    "--model",
    metavar="FILE.femap",
    help="The person's model, which gives the label. Without one, the label is the expression.",
)
@click.option(
    "--tracks",
    metavar="NAME,NAME...",
    multiple=True,
    help="Columns to draw below the picture, such as au12,yaw,blink; or none.",
)
@rest_option
@mirrored_option
@click.option("--all-faces", is_flag=True, help="Draw everyone in view.")
@click.option(
    "--confirm", "confirmed", is_flag=True, help="It shows the model's person, even if in doubt."
)
def overlay(video: Path, out: Path, tracks: tuple[str, ...], **given: Any) -> None:
    """Draw the mesh, gaze, label and tracks on VIDEO. OUT.mp4 shows a face, and has no sound."""
    from femap.overlay_canvas import NOTICE
    from femap.overlaying import OverlayOptions, overlay_file
    from webapp.settings import Settings

    names = [name.strip() for each in tracks for name in each.split(",")]
    chosen = [name for name in names if name not in ("", "none")] if tracks else None
    options, settings = OverlayOptions(tracks=chosen, **given), Settings.from_environment()
    with progress_bar(f"Drawing on {video.name}") as progress:
        cut_off, notes = overlay_file(
            video, out, options, progress, settings.models_dir, settings.video_limits
        )
    report(video, cut_off, notes)
    say(f"Wrote {out}. {NOTICE}")


COMMANDS = (overlay,)
