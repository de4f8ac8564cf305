"""What a user gets from a stored study, and how it compares with what a release gave."""

import io
import re

import pandas as pd
from pandas.testing import assert_frame_equal

from webapp.database import db
from webapp.exports.contents import export_of
from webapp.measures.service import measure_when_idle

LINK = re.compile(r'(?:href|src)="(/[^"#]*)')
FIGURE = re.compile(r"\.(png|svg|zip)")  # slow to draw


def cut_to(expected, found):
    """`found` without the keys that `expected` lacks, since later versions may add some."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {key: cut_to(expected[key], found[key]) for key in expected if key in found}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return list(map(cut_to, expected, found))
    return found


def assert_same_rows(found, expected, name="frames"):
    assert_frame_equal(found[expected.columns], expected, check_exact=True, obj=name)


def assert_nearly_same_frames(found, expected):
    """For a model that was trained again from its labels, so that a frame between two may tip."""
    both = found.merge(expected, on=["time_s", "method"], suffixes=("", "_then"))
    assert len(both) == len(found)
    seen = both[both.status != "no_face"]
    assert len(seen) > 0.8 * len(both)
    same = (seen.label == seen.label_then).groupby(seen.method).mean()
    assert same.min() >= 0.85, same
    assert (seen.status == seen.status_then).mean() >= 0.9
    assert (seen.intensity - seen.intensity_then).abs().mean() < 0.1


def read_csv(answer):
    assert answer.status_code == 200, answer.text
    return pd.read_csv(io.BytesIO(answer.data))


def export(study_id):
    """By name, the export's tables and the text of its notices. No figure is drawn."""
    db.session.commit()
    with export_of(study_id, with_faces=False) as contents:
        tables = {
            name: pd.read_csv(io.BytesIO(b"".join(pieces)))
            for name, pieces in contents.files
            if name.endswith(".csv")
        }
    return tables | {"notices": " ".join(contents.notices)}


def crawl(client, figures=False):
    """By address, the text of every link and picture that can be reached from the studies."""
    answers, waiting = {}, {"/studies"}
    while waiting:
        answer = client.get(address := waiting.pop(), follow_redirects=True)
        assert answer.status_code == 200, address
        answers[address] = answer.text if answer.mimetype == "text/html" else ""
        links = {link.replace("&amp;", "&") for link in LINK.findall(answers[address])}
        waiting |= {link for link in links - answers.keys() if figures or not FIGURE.search(link)}
    return answers


def work(lab):
    """What workers do until they are idle for good."""
    while True:
        measure_when_idle()
        if not (jobs := lab.work()):
            return
        assert not [job.message for job in jobs if job.has_stopped]
