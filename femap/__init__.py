"""Learn one person's facial expressions from video, and read new video with them.

    model = femap.calibrate({"neutral": "rest.mp4", "happiness": "smile.mp4"})
    model = femap.discover("interview.mp4").train({"C1": "neutral", "C4": "smile"})  # not posed
    frames = model.analyze("visit2.mp4")
    femap.episodes(frames)
    femap.contrasts(femap.trials(frames, "events.tsv"))
    femap.measure("anyone.mp4")  # needs no model

Bad input raises `InputError`, and notes about a file arrive as a `RecordingWarning`. Each name
loads on first use, because pandas, numba and scikit-learn take seconds to import.
"""

import lazy_loader

# The public names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
