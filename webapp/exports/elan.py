"""An analysis as an ELAN file, with a tier for each method and for what people marked."""

import mimetypes
from xml.etree import ElementTree

from pympi.Elan import Eaf, to_adocument

from engine.predictions import METHODS
from engine.video.ticks import RATE
from webapp.analyses.models import StoredAnalysis
from webapp.markers.placement import marks_on

TICK_MILLISECONDS = 1000 // RATE


def elan_file(analysis: StoredAnalysis) -> bytes:
    recording, opened = analysis.recording, analysis.open()
    eaf = Eaf(author="FEMap Lab")
    eaf.adocument["DATE"] = f"{analysis.created_at:%Y-%m-%dT%H:%M:%S}+00:00"
    eaf.remove_tier("default")
    # ELAN looks for the video beside the file, and asks for it if it is not there. It does not
    # decode the name as a URL, so the name is not escaped.
    media, kind = f"./{recording.name}", mimetypes.guess_type(recording.name)[0]
    origin = round(1000 * recording.lead_in) or None
    eaf.add_linked_file(media, relpath=media, mimetype=kind or "video/*", time_origin=origin)

    tiers = {
        method: [
            (e.start, e.end, e.label if e.status == "ok" else f"{e.label} ({e.status})")
            for e in opened.episodes(method)
        ]
        for method in METHODS
    }
    for tier, span in marks_on(recording):
        # Annotations on one tier may not overlap, but markers may.
        name, number = str(tier), 1
        while tiers.setdefault(name, []) and tiers[name][-1][1] > span.start:
            name = f"{tier} {(number := number + 1)}"
        tiers[name].append((span.start, span.end, span.name))

    for name, annotations in tiers.items():
        eaf.add_tier(name, part=recording.subject.code)
        for start, end, value in annotations:
            eaf.add_annotation(name, start * TICK_MILLISECONDS, end * TICK_MILLISECONDS, value)
    return ElementTree.tostring(to_adocument(eaf, pretty=True), "UTF-8", xml_declaration=True)
