"""The quality report: is a recording fit to use, and if not, what should be done?"""

from engine.quality.meter import Quality, QualityMeter
from engine.quality.report import Finding, findings

__all__ = ["Finding", "Quality", "QualityMeter", "findings"]
