"""Copy search. Only its columns exist so far."""

from cbir.methods.copy.keypoints import FRAME, POINTS
from cbir.methods.regions import Regions as Copy

__all__ = ["COLUMNS", "Copy"]

COLUMNS = (POINTS, FRAME)
