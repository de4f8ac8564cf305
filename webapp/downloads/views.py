"""Requesting and fetching a recording's overlay video and OpenFace table."""

from contextlib import suppress
from typing import NamedTuple

from flask import Blueprint, flash, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import NotFound

from femap.analysis import check_method
from femap.overlay_tracks import tracks_named
from webapp.downloads import service
from webapp.downloads.service import Download, DownloadFormat
from webapp.jobs.models import Job, State
from webapp.pages import back, download
from webapp.recordings.models import Recording
from webapp.recordings.service import name_of
from webapp.studies.access import load

blueprint = Blueprint("downloads", __name__)


class Offer(NamedTuple):
    """What the page shows for one format.

    Attributes:
        ready: each download with its size in bytes.
        jobs: those under way, or else the latest if it has stopped.
        has_lapsed: whether one was made, and none is left.
    """

    ready: list[tuple[Download, int]]
    jobs: list[Job]
    has_lapsed: bool


@blueprint.app_template_global()
def download_offers(recording: Recording) -> dict[DownloadFormat, Offer]:
    downloads, every, offers = service.ready_downloads(recording), service.jobs_of(recording), {}
    for each in DownloadFormat:
        jobs = [job for job in every if service.format_of(job) == each]
        shown = [job for job in jobs if job.is_active or (job.has_stopped and job is jobs[0])]
        ready = []
        for found in (found for found in downloads if found.format == each):
            with suppress(FileNotFoundError):  # it has just been freed
                ready.append((found, found.path.stat().st_size))
        offers[each] = Offer(ready, shown, bool(jobs) and jobs[0].state == State.DONE and not ready)
    return offers


@blueprint.app_template_global()
def why_no_downloads(recording: Recording) -> str | None:
    return None if recording.original.exists() else service.NO_ORIGINAL


@blueprint.app_template_filter()
def track_titles(names: list[str]) -> list[str]:
    return [column.title for column in tracks_named(names)]


@blueprint.post("/recordings/<recording_id>/downloads/overlay")
def make_overlay(recording_id: str) -> ResponseReturnValue:
    recording, method = load(Recording, recording_id), request.form.get("method", "femap")
    check_method(method)
    return _request(recording, DownloadFormat.OVERLAY, request.form.getlist("tracks"), method)


@blueprint.post("/recordings/<recording_id>/downloads/openface")
def make_openface(recording_id: str) -> ResponseReturnValue:
    return _request(load(Recording, recording_id), DownloadFormat.OPENFACE, [], "femap")


def _request(
    recording: Recording, wanted: DownloadFormat, tracks: list[str], method: str
) -> ResponseReturnValue:
    if not service.request_download(recording, wanted, tracks, method):
        flash("That one is ready to download.", "success")
    return back()


@blueprint.get("/recordings/<recording_id>/downloads/<job_id>")
def file(recording_id: str, job_id: str) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    for found in service.ready_downloads(recording):
        if found.job.id == job_id:
            stem = f"{recording.subject.code}-{name_of(recording)}"
            # Take the safe file name from `download`, but use `send_file`, which supports range
            # requests.
            named = download([], f"{stem}-{found.format}{found.format.suffix}").headers
            with suppress(FileNotFoundError):
                response = send_file(found.path)
                response.headers["Content-Disposition"] = named["Content-Disposition"]
                return response
    raise NotFound(
        "This download is out of date, or was freed. Make it again on the recording's page."
    )
