"""The subject's faces in a file, or frame by frame."""

from engine.face.faces import FacesInFrame
from engine.face.following import Follower
from engine.face.people import choose_subject
from engine.face.picture import Picture
from engine.face.tracker import Tracker
from femap.reading import face_reader


def read_subject(path, weights, known=None, **options):
    """The closed reader and the faces of whom it chooses, who is also its `subject`."""
    with face_reader(path, weights, **{"portraits": True} | options) as reader:
        reader.read()
        reader.choice = choose_subject(reader.people, known)
        reader.subject = reader.choice.person_among(reader.people)
        batches = [FacesInFrame.none(), *reader.batches(reader.subject)]
    return reader, FacesInFrame.concatenate(batches)


class LiveView:
    """Follows the subject through images, as the live view does."""

    def __init__(self, finder, known=None):
        self.follower, self._known, self._tick = Follower(Tracker(finder)), known, -1

    def locate(self, image):
        self._tick += 1
        return self.follower.step(Picture(image), self._tick, lambda: self._known)

    def step(self, image):
        face = self.locate(image)
        return face and self.follower.tracker.finder.measure(face, self._tick, eyes={})
