"""What a drawn outline encloses, even where the pen has left gaps.

The paper is cut into rooms, one round each point that is locally farthest from ink. Two rooms meet along open paper (a
door), along ink (a wall), or both. Rooms are joined while some pair has more door than wall, the most open pair first,
and whatever ends up apart from the paper's edge is inside. A gap in an outline is a short door beside a long wall, so
it holds; the mouth of a bay has no wall beside it, so the bay stays outside however narrow its mouth is.
"""

import heapq
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Grid = NDArray[np.intp]


def enclosed(ink: Mask) -> Mask:
    """The pixels inside the outline, out to the middle of its stroke."""
    ink = np.pad(ink, 2)
    rooms = _rooms(depth(~ink) - depth(ink))
    groups = _join(_openness(rooms, ink), rooms.max() + 1)
    inside: Mask = groups[rooms[2:-2, 2:-2]] != groups[rooms[0, 0]]
    return inside


def depth(mask: Mask) -> Grid:
    """Each pixel's city-block distance to the nearest one that is not in the mask."""
    distances = np.where(mask, sum(mask.shape), 0)
    for _axis in range(2):
        steps = np.arange(len(distances))[:, np.newaxis]
        from_above = np.minimum.accumulate(distances - steps) + steps
        from_below = np.minimum.accumulate((distances + steps)[::-1])[::-1] - steps
        distances = np.minimum(from_above, from_below).T
    return distances


def _rooms(heights: Grid) -> Grid:
    """Number the pixels by the peak that steepest ascent leads to. The whole frame is one peak."""
    # A pixel's position breaks ties, and says which pixel the highest neighbour is.
    size = heights.size
    keys = heights * size + np.arange(size).reshape(heights.shape)
    highest = np.max([keys[1:-1, 1:-1], keys[:-2, 1:-1], keys[2:, 1:-1], keys[1:-1, :-2], keys[1:-1, 2:]], axis=0)
    uphill = np.pad(highest % size, 1).ravel()
    while not np.array_equal(further := uphill[uphill], uphill):
        uphill = further
    peaks_so_far = np.cumsum(uphill == np.arange(size))
    rooms: Grid = peaks_so_far[uphill].reshape(heights.shape) - 1
    return rooms


def _openness(rooms: Grid, ink: Mask) -> dict[int, dict[int, int]]:
    """For each room and each of its neighbours, the length of their doors less that of their walls."""
    openness: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for grid, marks in (rooms, ink), (rooms.T, ink.T):
        meeting = grid[:-1] != grid[1:]
        weights = np.where((marks[:-1] | marks[1:])[meeting], -1, 1)
        for a, b, weight in zip(grid[:-1][meeting].tolist(), grid[1:][meeting].tolist(), weights.tolist(), strict=True):
            openness[a][b] = openness[b][a] = openness[a][b] + weight
    return openness


def _join(openness: dict[int, dict[int, int]], n_rooms: int) -> Grid:
    """Each room's group."""
    groups = np.arange(n_rooms)
    queue = [(-weight, a, b) for a, row in openness.items() for b, weight in row.items() if a < b and weight > 0]
    heapq.heapify(queue)
    while queue:
        priority, a, b = heapq.heappop(queue)
        if openness[a].get(b) != -priority:
            continue  # one of the two has been joined to a third since
        if len(openness[a]) < len(openness[b]):
            a, b = b, a
        groups[groups == b] = a
        for other, weight in openness.pop(b).items():
            del openness[other][b]
            if other != a:
                openness[a][other] = openness[other][a] = total = openness[a][other] + weight
                if total > 0:
                    heapq.heappush(queue, (-total, a, other))
    return groups
