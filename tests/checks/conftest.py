"""Fits whose draws are set by hand, so that each check has an exact answer."""

import numpy as np
import pandas as pd
import pytest

from tests import samples


@pytest.fixture
def table():
    """Simulated rows with an outcome for every kind of family."""
    rng, size = np.random.default_rng(1), 60
    nonzero = np.arange(size) % 5 > 0
    return pd.DataFrame(
        {
            "x": rng.choice([0.0, 0.5, 2.0], size),
            "w": rng.integers(1, 4, size),
            "f": rng.choice(["a", "b"], size),
            "g": np.resize(list("pqrs"), size),
            "h": np.resize(list("uvw"), size),
            "y": rng.normal(size=size),
            "yes": rng.random(size) < 0.5,
            "count": rng.poisson(3, size) * nonzero,
            "amount": rng.lognormal(size=size) * nonzero,
            "share": rng.beta(2, 3, size) * nonzero,
            "answer": pd.Categorical(
                np.resize(["low", "mid", "high", "mid"], size), ["low", "mid", "high"], ordered=True
            ),
        }
    )


@pytest.fixture
def fixed():
    return samples.fixed
