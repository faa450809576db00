import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Codes = NDArray[np.uint64]

def hypotheses(
    stored_points: _Floats,
    stored_codes: _Codes,
    points: _Floats,
    projections: _Floats,
    codes: _Codes,
    warps: NDArray[np.float64],
    supports: _Floats,
) -> None: ...
def vote(
    words: _Codes,
    pairs: NDArray[np.int64],
    points: _Floats,
    projections: _Floats,
    codes: _Codes,
    rarities: _Floats,
    records: NDArray[np.int64],
    supports: NDArray[np.float64],
) -> int: ...
def vary(projections: _Floats, codes: _Codes, flips: _Codes) -> None: ...

class CodeTable:
    def __init__(self, codes: _Codes) -> None: ...
    def join(self, codes: _Codes) -> bytes: ...
