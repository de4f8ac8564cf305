"""Support vector machines with a conformally modified kernel."""

from engine.svm.classifier import ConformalSVC

__all__ = ["ConformalSVC"]
