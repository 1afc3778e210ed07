"""Stretches of the parameter vector that `conditional` works out, one after another.

The vector holds the layout's parameters and then each factor's offsets, fewest groups first.
Most factors are a block of their own, in which groups are independent. With few groups the sd
is so uncertain that the coefficients' scale must follow it too, so such factors join the
coefficients in a single dense block.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from offnormal.sampling.fast import conditional, rowwise
from offnormal.sampling.fast.layout import Layout
from offnormal.sampling.fast.parameters import constrain, exponentials
from offnormal.sampling.fast.tape import Places, Tape, joined
from offnormal.specification.correlations import cholesky_rows
from offnormal.specification.roles import UNIT
from offnormal.specification.structure import Effects

FEW_GROUPS = 20
WIDEST_DENSE = 48  # its cost grows with the cube of this


def size_of(effects: Effects) -> int:
    """Count a factor's offsets."""
    return len(effects.labels) * len(effects.factor.levels)


class Block:
    """Positions `start` to `stop`: so many `coefficients`, then the offsets of `effects`."""

    def __init__(self, start: int, coefficients: int, effects: Sequence[Effects]) -> None:
        self.start, self.coefficients, self.effects = start, coefficients, effects
        size = coefficients + sum(map(size_of, effects))
        self.stop = start + size
        self.groups = 1 if coefficients else len(effects[0].factor.levels)
        self.width = size // self.groups
        self._information = np.zeros((self.groups, self.width, self.width))
        self._cross, self._pull = np.zeros((start, size)), np.zeros(size)

    def set(self, information: np.ndarray, cross: np.ndarray, pull: np.ndarray) -> None:
        """Set A, as (columns, columns, groups), and p, as ``pull - cross @ vector[:start]``."""
        self._information[:], self._cross[:], self._pull[:] = information.T, -cross.T, pull

    def record(self, tape: Tape, layout: Layout, vector: Places) -> Places:
        """Work out the block's stretch of the vector. Give L, the prior's Cholesky factor."""
        entries = [tape.linear(np.array([0.0, 1.0]))]
        indices = [np.eye(self.coefficients, dtype=int)]
        for effects in self.effects:
            index = np.zeros((len(effects.labels),) * 2, int)
            for where, places in _root_entries(effects, tape, layout, vector):
                index[where] = sum(map(len, entries)) + np.arange(len(places))
                entries.append(places)
            repeats = len(effects.factor.levels) // self.groups
            indices.append(np.kron(index, np.eye(repeats, dtype=int)))
        scattered = joined(entries)[linalg.block_diag(*indices).ravel()]
        root = tape.linear(np.zeros(len(scattered)), own=[(scattered, 1)])
        pull = tape.linear(self._pull, (vector[: self.start], self._cross))
        # The layout supplies the prior of coefficients.
        prior = 1.0 * (np.arange(self.width) >= self.coefficients)
        here = slice(self.start, self.stop)
        conditional.record(
            tape, vector[here], root, pull, tape.point[here], prior, self._information
        )
        return root


def arrange(all_effects: Sequence[Effects], layout: Layout) -> list[Block]:
    """Divide the factors into blocks."""
    waiting = sorted(all_effects, key=lambda effects: len(effects.factor.levels))
    coefficients = layout.size - layout.hyper
    few: list[Effects] = []
    while waiting and len(waiting[0].factor.levels) < FEW_GROUPS:
        if coefficients + sum(map(size_of, few)) + size_of(waiting[0]) > WIDEST_DENSE:
            break
        few.append(waiting.pop(0))
    blocks = [Block(layout.hyper, coefficients, few)] if few else []
    for effects in waiting:
        blocks.append(Block(blocks[-1].stop if blocks else layout.size, 0, [effects]))
    return blocks


def _root_entries(
    effects: Effects, tape: Tape, layout: Layout, vector: Places
) -> Iterator[tuple[tuple[Any, Any], Places]]:
    """Yield rows and columns of one group's L, with their values. Later ones replace earlier."""
    slots = [layout.slots[term.sd.name] for term in effects.terms if term.sd]
    sds = exponentials(tape, [vector[slot.positions] for slot in slots])
    yield np.diag_indices(len(sds)), sds
    for correlation in effects.correlations:
        columns = np.array(correlation.columns)
        shares = vector[layout.slots[correlation.partial_name].positions]
        named = {f"sd{a}": sds[column] for a, column in enumerate(columns)}
        named |= {f"share{a}": shares[a] for a in range(len(shares))}
        rows, others = np.tril_indices(len(columns))
        entries = rowwise.apply(tape, partial(_scaled_cholesky, len(columns)), **named)
        yield (columns[rows], columns[others]), entries


def _scaled_cholesky(size: int, **named: Any) -> list[Any]:
    values = list(named.values())
    rows = cholesky_rows([constrain(UNIT, raw) for raw in values[size:]], size)
    return [sd * entry for sd, row in zip(values[:size], rows, strict=True) for entry in row]
