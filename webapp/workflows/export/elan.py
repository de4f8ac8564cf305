"""An analysis as an ELAN file, with a tier for each method and for what people marked."""

import mimetypes
from urllib.parse import quote
from xml.etree import ElementTree

from pympi.Elan import Eaf, to_adocument

from engine.analysis.answers import METHODS
from engine.analysis.episodes import find_episodes
from engine.video.frames import RATE
from webapp.analyses.models import Analysis, SpanKind
from webapp.analyses.spans import spans_of

TICK_MILLISECONDS = 1000 // RATE


def elan_file(analysis: Analysis) -> bytes:
    recording = analysis.recording
    eaf = Eaf(author="FEMap Lab")
    eaf.adocument["DATE"] = f"{analysis.created_at:%Y-%m-%dT%H:%M:%S}+00:00"
    eaf.remove_tier("default")
    # ELAN looks beside the file, and asks for the video if it is not there.
    media, kind = f"./{quote(recording.name)}", mimetypes.guess_type(recording.name)[0]
    eaf.add_linked_file(media, relpath=media, mimetype=kind or "video/*")

    tiers = {
        method: [
            (e.start, e.end, f"{e.label} (unfamiliar)" if e.unfamiliar else e.label)
            for e in find_episodes(analysis.answers, method, analysis.model.labels)
        ]
        for method in METHODS
    }
    for span in (span for kind in SpanKind for span in spans_of(recording, kind)):
        # Annotations on one tier may not overlap, but markers may.
        name, number = span.kind, 1
        while tiers.setdefault(name, []) and tiers[name][-1][1] > span.start:
            name = f"{span.kind} {(number := number + 1)}"
        tiers[name].append((span.start, span.end, span.name))

    for name, annotations in tiers.items():
        eaf.add_tier(name, part=recording.subject.code)
        for start, end, value in annotations:
            eaf.add_annotation(name, start * TICK_MILLISECONDS, end * TICK_MILLISECONDS, value)
    return ElementTree.tostring(to_adocument(eaf, pretty=True), "UTF-8", xml_declaration=True)
