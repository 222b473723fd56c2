"""The mean and the interquartile mean over runs, with percentile bootstrap intervals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from dreamweir._results.curves import Numbers

_LARGEST_BATCH = 4_000_000  # In numbers.


@dataclass(frozen=True)
class Estimate:
    """A single run has no interval."""

    value: Numbers
    interval: Numbers | None  # Its first axis has the low end and the high end.


def mean(values: Numbers, axis: int) -> Numbers:
    return np.asarray(np.mean(values, axis))


def iqm(values: Numbers, axis: int) -> Numbers:
    """Returns the mean without the lowest and the highest quarter, each rounded down."""
    return np.asarray(stats.trim_mean(values, 0.25, axis))


def estimate(statistic: Callable[..., Numbers], values: Numbers, resamples: int) -> Estimate:
    """The first axis of `values` is that of the runs. The same values give the same interval."""
    if len(values) < 2:
        return Estimate(statistic(values, 0), None)
    result = stats.bootstrap(
        (np.sort(values, axis=0),),
        statistic,
        n_resamples=resamples,
        batch=max(1, _LARGEST_BATCH // values.size),
        method="percentile",
        random_state=np.random.default_rng(0),
    )
    return Estimate(statistic(values, 0), np.array(result.confidence_interval))
