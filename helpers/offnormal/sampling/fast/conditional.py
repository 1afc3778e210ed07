"""Group offsets, centred by how much data each group has: the heart of the fast path.

Suppose the likelihood of a group's offsets u were Gaussian, with information A and pull p. Write
u = L v, where the prior on v is standard normal. Then v would have precision P = I + L'AL = RR',
so we sample z and set

    v = R^-T (R^-1 L'p + z).

With no data this is the non-centred form, with plenty it is the centred form, and it moves
between them as the sd does. A and p only choose coordinates: the density is exact whatever they
are. `prior` is the diagonal of I above, with zeros for elements whose prior is counted elsewhere.
Matrices are stored row by row. Vectors over offsets run column by column, with the groups inside.
"""

import math
from typing import Any

import numpy as np

from offnormal.sampling.fast.native import compiled, doubles, skip
from offnormal.sampling.fast.tape import Places, Tape


def record(
    tape: Tape,
    offsets: Places,
    root: Places,
    pull: Places,
    normals: Places,
    prior: np.ndarray,
    information: np.ndarray,
) -> None:
    """Work out `offsets`, and add their log prior and Jacobian. A is (groups, size, size)."""
    groups, size, _ = information.shape
    work = tape.reserve(groups * 2 * size * (size + 1))
    starts = [places.start for places in (offsets, root, pull, normals, work)]
    arguments = [groups, size, *starts, prior, information]
    tape.record(arguments, compiled(forward), compiled(reverse))


def forward(arguments: Any, values: Any, slopes: Any) -> float:
    """Work out the offsets, and leave L'A, R, R^-1 L'p and v for the gradient to reuse."""
    groups, size = arguments[0], arguments[1]
    offsets, root = skip(values, arguments[2]), skip(values, arguments[3])
    pull, normals = skip(values, arguments[4]), skip(values, arguments[5])
    prior, square, logp = doubles(arguments[7]), size * size, 0.0
    for j in range(groups):
        information = skip(doubles(arguments[8]), j * square)
        scaled = skip(values, arguments[6] + j * 2 * (square + size))
        factor, centre = skip(scaled, square), skip(scaled, 2 * square)
        v = skip(centre, size)
        for a in range(size):
            for b in range(a + 1):
                entry = root[a * size + b]
                if entry != 0:
                    centre[b] += entry * pull[a * groups + j]
                    for c in range(size):
                        scaled[b * size + c] += entry * information[a * size + c]
        for a in range(size):
            for b in range(a + 1):
                rest = 0.0
                for c in range(b, size):
                    rest += scaled[a * size + c] * root[c * size + b]
                for c in range(b):
                    rest -= factor[a * size + c] * factor[b * size + c]
                if a == b:
                    factor[a * size + a] = math.sqrt(prior[a] + rest)
                else:
                    factor[a * size + b] = rest / factor[b * size + b]
                    centre[a] -= factor[a * size + b] * centre[b]
            centre[a] /= factor[a * size + a]
        for a in range(size - 1, -1, -1):
            rest = centre[a] + normals[a * groups + j]
            for b in range(a + 1, size):
                rest -= factor[b * size + a] * v[b]
            v[a] = rest / factor[a * size + a]
            logp -= prior[a] * v[a] * v[a] / 2 + math.log(factor[a * size + a])
            for b in range(a, size):
                offsets[b * groups + j] += root[b * size + a] * v[a]
    return logp


def reverse(arguments: Any, values: Any, slopes: Any) -> float:
    """Run `forward` backwards, giving the slopes of L, p and z."""
    groups, size = arguments[0], arguments[1]
    root, pull = skip(values, arguments[3]), skip(values, arguments[4])
    d_offsets, d_root = skip(slopes, arguments[2]), skip(slopes, arguments[3])
    d_pull, d_normals = skip(slopes, arguments[4]), skip(slopes, arguments[5])
    prior, square = doubles(arguments[7]), size * size
    d_factor = skip(slopes, arguments[6])
    d_sum, d_centre = skip(d_factor, square), skip(d_factor, square + size)
    for j in range(groups):
        scaled = skip(values, arguments[6] + j * 2 * (square + size))
        factor, centre = skip(scaled, square), skip(scaled, 2 * square)
        v = skip(centre, size)
        for a in range(size):
            rest = -prior[a] * v[a]
            for b in range(a, size):
                rest += root[b * size + a] * d_offsets[b * groups + j]
            for b in range(a):
                rest -= factor[a * size + b] * d_sum[b]
            d_normals[a * groups + j] = d_sum[a] = rest / factor[a * size + a]
        for a in range(size - 1, -1, -1):
            rest = d_sum[a]
            for b in range(a + 1, size):
                rest -= factor[b * size + a] * d_centre[b]
            d_centre[a] = rest / factor[a * size + a]
        for a in range(size):
            row = a * groups + j
            for b in range(a + 1):
                d_factor[a * size + b] = -v[a] * d_sum[b] - d_centre[a] * centre[b]
                d_pull[row] += root[a * size + b] * d_centre[b]
                d_root[a * size + b] += d_offsets[row] * v[b] + pull[row] * d_centre[b]
            d_factor[a * size + a] -= 1 / factor[a * size + a]

        # Undo the Cholesky factorisation, entry by entry, and pass each on to L through L'AL.
        for a in range(size - 1, -1, -1):
            for b in range(a, -1, -1):
                d_rest = d_factor[a * size + b] / factor[b * size + b]
                if a == b:
                    d_rest /= 2
                else:
                    d_factor[b * size + b] -= d_rest * factor[a * size + b]
                for c in range(b):
                    d_factor[a * size + c] -= d_rest * factor[b * size + c]
                    d_factor[b * size + c] -= d_rest * factor[a * size + c]
                for c in range(a, size):
                    d_root[c * size + a] += d_rest * scaled[b * size + c]
                for c in range(b, size):
                    d_root[c * size + b] += d_rest * scaled[a * size + c]
    return 0.0
