"""From the layout's unconstrained numbers to parameters, with their priors and Jacobians."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms

from offnormal.sampling.fast import rowwise
from offnormal.sampling.fast.layout import ORDERED, SIMPLEX, Layout, Slot
from offnormal.sampling.fast.tape import Places, Tape, joined
from offnormal.specification.roles import POSITIVE, REAL, UNIT
from offnormal.specification.structure import Predictor

TRANSFORMS = {POSITIVE: transforms.log, UNIT: transforms.logodds}


def constrain(form: Any, raw: Any) -> Any:
    """Give the graph that takes a number into its range."""
    return TRANSFORMS[form].backward(raw) if form in TRANSFORMS else raw


def exponentials(tape: Tape, logs: Sequence[Places]) -> Places:
    """Give the exponential of each of these values, end to end."""
    return rowwise.apply(tape, lambda raw: [constrain(POSITIVE, raw)], raw=joined(logs))


class Parameters:
    """Each variable's `places`, and the range in `forms` into which they have yet to be taken."""

    def __init__(self, layout: Layout, tape: Tape, vector: Places) -> None:
        self.tape = tape
        self.places: dict[str, Places] = {}
        self.forms: dict[str, Any] = {}
        kinds = defaultdict(list)
        for name, slot in layout.slots.items():
            raw = vector[slot.positions]
            self.forms[name] = slot.form if slot.form in TRANSFORMS else REAL
            if slot.form == SIMPLEX:
                self.places[name] = self._simplex(raw, slot.prior.args["a"])
            else:
                self.places[name] = self._ordered(raw) if slot.form == ORDERED else raw
                kinds[self.forms[name], slot.prior.name, *sorted(slot.prior.args)].append(name)
        # One step serves all the priors of one kind.
        for (form, distribution, *arguments), names in kinds.items():
            slots = [layout.slots[name] for name in names]
            values = {key: np.hstack([_argument(slot, key) for slot in slots]) for key in arguments}
            raw = joined([self.places[name] for name in names])
            rowwise.add(tape, partial(_log_prior, distribution, form), raw=raw, **values)

    def coefficients(self, predictor: Predictor) -> Places:
        """Give a formula's coefficients, one for each column."""
        parts = []
        for term in predictor.terms:
            if steps := term.steps:
                total = self.places[steps.total.name][steps.which_total]
                share = self.places[steps.simplex.name][steps.which_step]
                parts.append(rowwise.apply(self.tape, lambda a, b: [a * b], a=total, b=share))
            else:
                parts.append(self.places[term.variable.name])
        return joined(parts)

    def _ordered(self, raw: Places) -> Places:
        """Add up a first value and the gaps after it, which are sampled as their logs."""
        if len(raw) == 1:
            return raw
        rowwise.add(self.tape, TRANSFORMS[POSITIVE].log_jac_det, value=raw[1:])
        parts = joined([raw[:1], exponentials(self.tape, [raw[1:]])])
        return self.tape.linear(np.zeros(len(raw)), (parts, np.tri(len(raw)).T))

    def _simplex(self, raw: Places, concentration: np.ndarray) -> Places:
        """Take the softmax of numbers that sum to zero, and add its Dirichlet prior."""
        size = len(raw) + 1
        summing_to_zero = np.hstack([np.eye(size - 1), -np.ones((size - 1, 1))])
        logs = self.tape.linear(np.zeros(size), (raw, summing_to_zero))
        parts = exponentials(self.tape, [logs])
        whole = self.tape.linear(np.zeros(1), (parts, np.ones((size, 1))))[0]
        shares = rowwise.apply(self.tape, lambda a, b: [a / b], a=parts, b=whole)
        # The Jacobian is the product of the shares, which cancels the -1 in the prior's powers.
        powers = np.broadcast_to(concentration, size)
        rowwise.add(self.tape, lambda a, share: a * pt.log(share), a=powers, share=shares)
        return shares


def _argument(slot: Slot, name: str) -> np.ndarray:
    return np.broadcast_to(slot.prior.args[name], len(slot.positions))


def _log_prior(distribution: str, form: Any, /, raw: Any, **arguments: Any) -> Any:
    logp = pm.logp(getattr(pm, distribution).dist(**arguments), constrain(form, raw))
    return logp + TRANSFORMS[form].log_jac_det(raw) if form in TRANSFORMS else logp
