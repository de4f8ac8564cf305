"""The algorithms, on arrays: everything that FEMap Lab computes.

The estimators load on first use, because numba and scikit-learn take seconds to import.
"""

import lazy_loader

# The public names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
