"""Find the peak of a log density, and notice when it has more than one."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from offnormal.sampling.fast.native import NoShortcut

Logp = Callable[[np.ndarray], tuple[float, np.ndarray]]
NEGLIGIBLE = 15  # a peak this far below another, in log density, holds no draws


def maximise(logp: Logp, start: np.ndarray) -> np.ndarray:
    """Climb to the nearest peak."""
    at_start = logp(start)[0]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = logp(point)
        # An undefined density counts as a little worse than the start, so the search backs off.
        return (at_start - value if np.isfinite(value) else 1.0), -gradient

    if not np.isfinite(at_start):
        raise NoShortcut
    options = {"maxiter": 200, "gtol": 0.01, "ftol": 1e-9}
    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x


def only_peak(logp: Logp, size: int, varied: int) -> np.ndarray:
    """Climb from zero, and check the result from starts that scatter the first `varied` numbers.

    Chains that all start at one peak would agree with each other and never see a rival. The
    plain path scatters its chains widely, which gives R-hat the chance to report one.
    """
    peak = maximise(logp, np.zeros(size))
    height = logp(peak)[0]
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (2, varied))
    for start in np.pad(np.vstack([signs, -signs]), [(0, 0), (0, size - varied)]):
        if np.isfinite(logp(start)[0]):
            other = maximise(logp, start)
            lower = min(height, logp(other)[0])
            if lower > height - NEGLIGIBLE and logp((peak + other) / 2)[0] < lower - 1:
                raise NoShortcut
    return peak
