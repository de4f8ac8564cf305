"""The kinds of job. `steps.py` has their order, and `workers/tasks.py` their work."""

from enum import StrEnum
from typing import Self


class Queue(StrEnum):
    """The job queues, kept separate so that training never waits behind an hour of video."""

    VIDEO = "video"
    SHORT = "short"


class Kind(StrEnum):
    """A kind of job: its stored name, with a heading for people and its queue."""

    DEMO = "demo", "Drawing the demo's videos", Queue.SHORT
    READ = "read", "Reading faces", Queue.VIDEO
    REPAIR = "mend", "Reading damaged faces again", Queue.VIDEO  # "mend" is stored in job rows
    MEASURE = "measure", "Measuring again for this version", Queue.VIDEO
    PREVIEW = "preview", "Preparing the video", Queue.VIDEO
    CATEGORIES = "categories", "Finding categories", Queue.SHORT
    SPLIT = "split", "Splitting a category", Queue.SHORT
    TRAIN = "train", "Training", Queue.SHORT
    CALIBRATE = "calibrate", "Training", Queue.SHORT  # unattended
    UPGRADE = "upgrade", "Training again for this version", Queue.SHORT
    ANALYSE = "analyse", "Analysing", Queue.VIDEO
    EVALUATE = "evaluate", "Evaluating", Queue.VIDEO
    DOWNLOAD = "download", "Preparing a download", Queue.VIDEO
    RESULTS = "results", "Working out the study's results", Queue.SHORT  # of the subject's study

    heading: str
    queue: Queue

    def __new__(cls, name: str, heading: str = "", queue: Queue = Queue.SHORT) -> Self:
        kind = str.__new__(cls, name)
        kind._value_, kind.heading, kind.queue = name, heading, queue
        return kind
