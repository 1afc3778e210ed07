"""Run a PyTensor graph on NumPy arrays, without compiling it.

This lets one density, written in PyTensor, serve both the sampler and the checks.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import rewrite_graph
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import toposort
from pytensor.raise_op import CheckAndRaise
from pytensor.scalar.basic import Cast, Second
from pytensor.scalar.math import Log1mexp, Softplus


def stabilised(outputs: Sequence[Any], *more_rewrites: str) -> Any:
    """Turn log(sigmoid(x)) and its kin into forms that stay finite in the tails."""
    rewrites = [*more_rewrites, "canonicalize", "stabilize", "specialize"]
    # The first goes looking for a BLAS library to link to; the second's result has no gradient.
    return rewrite_graph(outputs, rewrites, exclude=["local_usmm", "local_pow_to_nested_squaring"])


def _log1mexp(x: np.ndarray) -> np.ndarray:
    return np.where(x < -np.log(2), np.log1p(-np.exp(x)), np.log(-np.expm1(x)))


# Uncompiled, PyTensor would loop over these in Python.
VECTORISED: dict[type, Callable[..., Any]] = {
    Softplus: lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))),
    Log1mexp: _log1mexp,
    Second: lambda like, value: np.broadcast_arrays(like, value)[1],
    Cast: np.asarray,
}


def evaluate(outputs: Sequence[Any], inputs: Mapping[Any, np.ndarray]) -> list[np.ndarray]:
    """Compute `outputs` from the values of their `inputs`."""
    known = dict(inputs)

    def value(variable: Any) -> Any:
        return variable.data if isinstance(variable, Constant) else known[variable]

    # Like compiled code, a graph computes both branches of a switch, and one may be undefined.
    with np.errstate(all="ignore"):
        for node in toposort(outputs, blockers=list(inputs)):
            known.update(zip(node.outputs, _run(node, [*map(value, node.inputs)]), strict=True))
    return [np.asarray(value(output)) for output in outputs]


def _run(node: Any, values: list[Any]) -> list[Any]:
    if isinstance(node.op, CheckAndRaise):
        return [np.where(all(values[1:]), values[0], np.nan).astype(node.outputs[0].dtype)]
    if isinstance(node.op, OpFromGraph):
        return evaluate(node.op.inner_outputs, dict(zip(node.op.inner_inputs, values, strict=True)))
    if function := VECTORISED.get(type(getattr(node.op, "scalar_op", None))):
        return [np.asarray(function(*values), node.outputs[0].dtype)]
    storage: list[list[Any]] = [[None] for _ in node.outputs]
    node.op.perform(node, values, storage)
    return [cell[0] for cell in storage]
