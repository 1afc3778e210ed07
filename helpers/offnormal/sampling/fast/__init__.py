"""The fast path: the same posterior as Bambi's model, in a form that is cheaper to sample."""

from typing import Any

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from offnormal.sampling.fast.coordinates import Coordinates
from offnormal.sampling.fast.density import LogDensity
from offnormal.sampling.fast.native import NoShortcut
from offnormal.sampling.nuts import Settings, run
from offnormal.sampling.posterior import labelled, uncentred
from offnormal.specification.structure import Structure


def sample(structure: Structure, settings: Settings) -> tuple[xr.Dataset, xr.Dataset] | None:
    """Give the draws and the sampler's statistics, or None if the model needs the plain path."""
    # The chains already fill the cores, and threads would make sums depend on their number.
    with threadpool_limits(1, "blas"):
        try:
            density = LogDensity(structure)
            Coordinates(density).choose()
        except NoShortcut:
            return None

        def start(seed: Any) -> np.ndarray:
            # Wider than the posterior, so that R-hat can notice chains that fail to meet.
            return np.random.default_rng(seed).uniform(-2, 2, density.size)

        draws, stats = run(density.plan.for_nutpie(start), settings)
    arrays = density.named(draws["kept"].to_numpy().reshape(-1, density.plan.kept))
    shape = (settings.chains, settings.draws)
    return uncentred(structure, labelled(structure, arrays, shape)), stats
