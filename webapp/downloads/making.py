"""The job that makes a download, by reading every frame of the original."""

from functools import partial

from engine.errors import InputError
from femap import files
from femap.face_models import face_weights
from femap.measuring import RestingFace
from femap.openface import write_openface
from femap.overlay_tracks import tracks_named
from femap.overlaying import OverlayVideo, measured
from femap.reading import face_reader, same_person
from webapp import storage
from webapp.analyses.service import analysis_of
from webapp.downloads.service import DownloadFormat, format_of, path_for
from webapp.jobs.run import Run
from webapp.measures.service import cached_rest_for
from webapp.recordings.models import Recording
from webapp.recordings.reading import DOWNLOADING, check_original
from webapp.settings import settings
from webapp.studies.service import palette

BYTES_PER_SECOND = 10**6
"""Disk space per second of video, at 30 frames a second, for the spooled faces and the output."""
READING = "Measuring every frame"


def make_download(recording: Recording, run: Run) -> None:
    """Make a recording's download from the same face, rest and analysis that its page shows."""
    check_original(recording, run)
    weights = face_weights(settings().models_dir, lambda: run.stage(DOWNLOADING, 0, 0))
    if not recording.is_measured:
        raise InputError("The recording must first be measured again. Ask once that is done.")
    storage.check_room(round(recording.seconds * BYTES_PER_SECOND))

    # Read every input before the next commit, so that the digest in the file's name matches its
    # contents.
    wanted, options, limits = format_of(run.job), run.job.options, settings().video_limits
    original, mirrored, doubted = recording.original, recording.mirrored, recording.is_doubted
    rest, stored = cached_rest_for(recording.subject), analysis_of(recording)
    analysis, colours = stored.open() if stored else None, dict(palette(recording.study))
    follow = partial(same_person, earlier=recording.measurements())
    target = path_for(recording, run.job, rest)

    # Named after the job, so that tidying up spares it for as long as the job runs.
    work = storage.make_folder(target.parent) / f"{run.job.id}-{run.attempt}{files.PARTIAL}"
    run.undo.callback(storage.remove, work)
    made = storage.make_folder(work) / target.name
    if wanted == DownloadFormat.OPENFACE:
        person, progress = RestingFace(rest, None), run.stage(READING)
        write_openface(
            *(original, made, weights, person, progress),
            mirrored=mirrored,
            limits=limits,
            follow=follow,
        )
    else:
        with face_reader(original, weights, limits=limits, rate="native", folder=work) as reader:
            reader.read(progress := run.stage(READING, 0, 0.6))
            (shown,) = measured(reader, [follow(reader)], progress)
            shown.rest, shown.analysis, shown.doubted = rest, analysis, doubted
            tracks = tracks_named(options["tracks"])
            video = OverlayVideo(reader, [shown], tracks, mirrored, options["method"], colours)
            with files.writing(made) as temporary:
                video.write(original, temporary, run.stage("Drawing the video", 0.6, 1))
    run.undo.callback(storage.remove, target)
    made.chmod(files.PRIVATE)
    made.replace(target)
