"""Figures, and the picture of a FEMap that pages draw from.

Each name loads on first use, so that a process that draws nothing does not load Matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
