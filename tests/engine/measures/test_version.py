import hashlib

from engine.measures.action_units import WEIGHTS
from engine.measures.measurements import MEASURES_VERSION


def test_new_weights_come_with_a_new_version():
    """Or stored measures would be compared with a rest that other weights gave."""
    checksum = hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()[:12]
    assert (MEASURES_VERSION, checksum) == (1, "42d26d7e882d")
