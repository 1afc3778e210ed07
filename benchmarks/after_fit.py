"""Time what comes after a fit, on the climbers' rows and on ten times as many simulated ones."""

import io
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import bambi as bmb
import matplotlib.pyplot as plt
import numpy as np
import offnormal as ofn

from benchmarks.cases import BOOK, simulated

SIZES = [2076, 20_760]


def seconds(call: Callable[[], Any], repeats: int = 3) -> float:
    """Give the median time of a call."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return round(float(np.median(times)), 4)


def megabytes(call: Callable[[], Any]) -> int:
    """Give the most memory that a call holds at once."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 1e6)


def against_interpret() -> list[dict[str, Any]]:
    """Average a slope and a contrast over the climbers, with each tool in turn."""
    case = BOOK["climbers"]
    data = case.data().astype({"age": float, "oxygen_used": str})
    fit = ofn.fit(case.model(data), random_seed=1, progressbar=False)
    model, idata, interpret = fit.model, fit.idata, bmb.interpret
    pairs = {
        "slope": (
            lambda: ofn.slopes(fit, "age", by=True).summary(),
            lambda: interpret.slopes(model, idata, "age", average_by="all"),
        ),
        "contrast": (
            lambda: ofn.comparisons(fit, "oxygen_used", by=True).summary(),
            lambda: interpret.comparisons(model, idata, "oxygen_used", average_by="all"),
        ),
    }
    return [
        {"task": task, "offnormal": seconds(ours), "bambi.interpret": seconds(theirs)}
        for task, (ours, theirs) in pairs.items()
    ]


def every_function() -> list[dict[str, Any]]:
    """Time each public function on rows that never repeat, with 4,000 draws."""
    results = []
    for rows in SIZES:
        for task, call in _tasks(rows).items():
            time_taken = seconds(call, repeats=1)
            results.append(
                {"task": task, "rows": rows, "seconds": time_taken, "MB": megabytes(call)}
            )
    return results


def _tasks(rows: int) -> dict[str, Callable[[], Any]]:
    data, formula = simulated(rows, 200), "yes ~ x + z + (1 | g)"
    fit = ofn.fit(ofn.model(formula, data, "bernoulli"), random_seed=1, progressbar=False)
    hurdle = ofn.model(bmb.Formula("amount ~ x + z", "psi ~ x"), data, "hurdle_lognormal")
    amounts = ofn.fit(hurdle, random_seed=1, progressbar=False)
    curve = ofn.predictions(fit, ofn.datagrid(fit, x=np.linspace(-2, 2, 100)))
    offsets = ofn.group_effects(fit, kind="offset")
    small, large = (ofn.fit_mle(f"spread ~ {x}", data, family="poisson") for x in ("x", "x + z"))
    ordered = ofn.model("answer ~ x", data, "cumulative")
    prior = ofn.fit(ordered, prior_only=True, random_seed=1)
    answers = ofn.predictions(prior, by=True)
    plots = ofn.plots
    return {
        "model": lambda: ofn.model(formula, data, "bernoulli"),
        "fit, prior only": lambda: ofn.fit(fit.model, prior_only=True, random_seed=1),
        "fit_mle": lambda: ofn.fit_mle("spread ~ x + z", data, family="negativebinomial"),
        "summary": lambda: fit.summary(offsets=True),
        "predictions, averaged": lambda: ofn.predictions(fit, by=True),
        "predictions, groups integrated, 200 draws": lambda: ofn.predictions(
            fit, by=True, groups="integrated", draws=200
        ),
        "slopes, averaged": lambda: ofn.slopes(fit, "x", by=True),
        "comparisons, averaged": lambda: ofn.comparisons(fit, "x", by=True),
        "simulate, averaged": lambda: ofn.simulate(fit, by="g", random_seed=1),
        "loo": fit.loo,
        "r2": lambda: ofn.r2(fit),
        "prediction_error": lambda: ofn.prediction_error(amounts),
        "classification": lambda: ofn.classification(fit, cutoffs=[0.25, 0.5, 0.75]),
        "confusion": lambda: ofn.confusion(fit),
        "for_arviz": lambda: ofn.for_arviz(amounts),
        "likelihood_ratio_test": lambda: ofn.likelihood_ratio_test(small, large),
        "model_table": lambda: ofn.model_table({"yes": fit, "amounts": amounts}),
        "icc": lambda: ofn.icc(fit),
        "variance_share, 200 draws": lambda: ofn.variance_share(fit, draws=200),
        "group_effects": lambda: ofn.group_effects(fit),
        "plots.ribbon": lambda: _drawn(plots.ribbon(curve, "x")),
        "plots.spaghetti": lambda: _drawn(plots.spaghetti(curve, "x")),
        "plots.halfeye": lambda: _drawn(plots.halfeye(ofn.icc(fit))),
        "plots.intervals": lambda: _drawn(plots.intervals(ofn.icc(fit))),
        "plots.categories": lambda: _drawn(plots.categories(answers)),
        "plots.caterpillar": lambda: _drawn(plots.caterpillar(offsets, "g")),
        "plots.zero_histogram": lambda: _drawn(plots.zero_histogram(data, "amount", log=True)),
        "plots.predictive_check": lambda: _drawn(plots.predictive_check(amounts, log=True)),
        "plots.predictive_bars": lambda: _drawn(plots.predictive_bars(fit)),
    }


def _drawn(ax: Any) -> None:
    ax.figure.savefig(io.BytesIO(), format="png")
    plt.close("all")


def start_up() -> list[dict[str, Any]]:
    """Time a new interpreter that runs each of these lines."""
    lines = [
        "import offnormal",
        "import offnormal; offnormal.datasets.gapminder()",
        "import offnormal; offnormal.model, offnormal.fit",
        "import bambi, nutpie",
    ]

    def run(line: str) -> float:
        return seconds(lambda: subprocess.run([sys.executable, "-c", line], check=True))

    return [{"task": line, "seconds": run(line)} for line in lines]
