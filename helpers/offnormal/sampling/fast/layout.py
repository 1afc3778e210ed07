"""All parameters but the group offsets, laid out as one vector of unconstrained numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from offnormal.sampling.fast.native import NoShortcut
from offnormal.specification.correlations import beta_shapes
from offnormal.specification.family import Family
from offnormal.specification.roles import POSITIVE, REAL, ROLES, UNIT
from offnormal.specification.structure import Density, Predictor, Structure, Variable

ORDERED, SIMPLEX = "ordered", "simplex"
ON_THE_LINE = {"Normal", "StudentT", "Cauchy", "Laplace", "Logistic", "SkewNormal", "Flat"}
ABOVE_ZERO = {"HalfNormal", "HalfStudentT", "HalfCauchy", "HalfFlat", "Exponential"}
ABOVE_ZERO |= {"Gamma", "InverseGamma", "LogNormal", "Weibull"}
SUPPORTS = dict.fromkeys(ON_THE_LINE, REAL) | dict.fromkeys(ABOVE_ZERO, POSITIVE) | {"Beta": UNIT}


@dataclass(frozen=True)
class Slot:
    """A variable's place in the vector, its prior, and its form: a range, ORDERED or SIMPLEX."""

    positions: np.ndarray
    prior: Density
    form: Any


class Layout:
    """The slots, by name. The first `hyper` numbers are the groups' sds and correlations."""

    def __init__(self, structure: Structure, family: Family) -> None:
        self.slots: dict[str, Slot] = {}
        self.size = 0
        for effects in structure.effects:
            for term in effects.terms:
                self._add(term.sd, POSITIVE)
            for correlation in effects.correlations:
                shapes = beta_shapes(correlation)
                prior = Density("Beta", {"alpha": shapes, "beta": shapes})
                self._add(
                    Variable(correlation.partial_name, correlation.variable.coords, prior), UNIT
                )
        self.hyper = self.size
        for name, variable in structure.constants.items():
            ordered = name == "threshold" and structure.ordered_thresholds
            self._add(variable, ROLES[family.parameters[name]].bounds, ordered)
        for term in structure.terms:
            self._add(term.steps.total if term.steps else term.variable, REAL)
            if term.steps and term.steps.simplex.name not in self.slots:
                simplex = term.steps.simplex
                self._place(simplex, simplex.size - 1, SIMPLEX)

    def _add(
        self, variable: Variable | None, bounds: tuple[float, float], ordered: bool = False
    ) -> None:
        if (
            variable is None
            or variable.prior is None
            or SUPPORTS.get(variable.prior.name) != bounds
        ):
            raise NoShortcut
        if any(
            arg.shape not in [(), (1,), (variable.size,)] for arg in variable.prior.args.values()
        ):
            raise NoShortcut
        self._place(variable, variable.size, ORDERED if ordered else bounds)

    def _place(self, variable: Variable, size: int, form: Any) -> None:
        assert variable.prior is not None
        self.slots[variable.name] = Slot(self.size + np.arange(size), variable.prior, form)
        self.size += size

    def free_positions(self, predictor: Predictor) -> np.ndarray:
        """Locate the coefficients of a formula that have priors: for mo(), the totals."""
        names = [
            (term.steps.total if term.steps else term.variable).name for term in predictor.terms
        ]
        return np.concatenate([self.slots[name].positions for name in names])
