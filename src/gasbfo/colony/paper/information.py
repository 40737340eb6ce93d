"""How much the field knows about where steps pay (Eq. 11)."""

import math
from collections.abc import Sequence


def information(counts: Sequence[int]) -> float:
    """The mutual information, in bits, of a 2 x 2 table of counts given row by row; 0 for an empty one."""
    total, bits = sum(counts), 0.0
    for cell, count in enumerate(counts):
        if count:
            row, column = count + counts[cell ^ 1], count + counts[cell ^ 2]
            bits += count / total * math.log2(count * total / (row * column))
    return max(bits, 0.0)
