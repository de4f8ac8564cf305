from .ellipses import EllipsePSO as EllipsePSO
from .maps.cpn import CPN as CPN
from .maps.som import SOM as SOM
from .svm import ConformalSVC as ConformalSVC
from .swarm import GuidedPSO as GuidedPSO
