"""Scoring methods on labelled pictures, through the public `Index`."""

from cbir.evaluation.figures import Figures
from cbir.evaluation.results import Evaluation
from cbir.evaluation.run import evaluate

__all__ = ["Evaluation", "Figures", "evaluate"]
