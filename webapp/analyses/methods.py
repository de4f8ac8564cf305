"""What the recognisers are called on pages."""

from engine.predictions import METHODS

SCORED_NAMES = {
    "femap": "FEMap",
    "svm": "Conformal SVM",
    "plain_svm": "Plain SVM",
    "gpso": "Swarms",
    "nearest_target": "Nearest target",
}
"""An evaluation sets a baseline beside two of the methods."""
METHOD_NAMES = {method: SCORED_NAMES[method] for method in METHODS} | {"svm": "SVM"}
