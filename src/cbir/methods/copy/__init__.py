"""Copy search: entries that are verified to show the same photograph as the query."""

from cbir.methods.copy.keypoints import FRAME, POINTS, SEQUENCE
from cbir.methods.copy.method import Copy

__all__ = ["COLUMNS", "Copy"]

COLUMNS = (POINTS, FRAME, SEQUENCE)
