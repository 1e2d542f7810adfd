"""The textbook models for tables of features: Gaussian, categorical, and a mix of the two."""

from typing import NamedTuple

import numpy as np

from spamnb.arrays import Floats, Indices
from spamnb.bayes.settings import Settings
from spamnb.tables.columns import Column, Columns

VARIANCE_SMOOTHING = 1e-9  # of the largest variance, as in scikit-learn


class Gaussian(NamedTuple):
    means: Floats
    variances: Floats

    def log_likelihoods(self, column: Column) -> Floats:
        """By row and label. An empty cell gives 0 for all."""
        # Worked out by label and row, since numpy is slow along a short last axis.
        means, variances = self.means[:, None], self.variances[:, None]
        distances = np.clip(column.as_numbers() - means, -1e100, 1e100)
        logs = -0.5 * (np.log(variances) + distances**2 / variances)
        return np.nan_to_num(logs).T


class Categorical(NamedTuple):
    categories: list[str]
    logs: Floats  # by category and label

    def log_likelihoods(self, column: Column) -> Floats:
        """By row and label. An empty cell or an unseen category gives 0 for all."""
        rows = {name: row for row, name in enumerate(self.categories)}
        names, codes = column.as_categories()
        with_nothing = np.vstack([self.logs, np.zeros(self.logs.shape[1])])
        logs: Floats = with_nothing[[*(rows.get(name, -1) for name in names), -1]][codes]
        return logs


class FeatureModel(NamedTuple):
    priors: Floats  # the logarithm of each label's number of rows
    features: dict[str, Gaussian | Categorical]

    def shares(self, name: str, columns: Columns) -> Floats:
        """What one column adds to the log odds against the first label, by row and label."""
        logs = self.features[name].log_likelihoods(columns[name])
        return logs - logs[:, :1]

    def log_odds(self, columns: Columns) -> Floats:
        return sum((self.shares(name, columns) for name in self.features), self.bias)

    @property
    def kinds(self) -> dict[str, str]:
        return {name: type(feature).__name__.lower() for name, feature in self.features.items()}

    @property
    def bias(self) -> Floats:
        bias: Floats = self.priors - self.priors[:1]
        return bias


def numeric_columns(columns: Columns, settings: Settings) -> dict[str, Floats]:
    return {
        name: column.as_numbers()
        for name, column in columns.items()
        if settings.kind == "gaussian" or (settings.kind == "mixed" and column.is_mostly_numbers)
    }


def fit_features(columns: Columns, labels: Indices, count: int, settings: Settings) -> FeatureModel:
    """`count` is the number of labels. An empty column is left out: even its kind is unknown."""
    columns = {name: own for name, own in columns.items() if not own.is_empty()} or columns
    labels = labels.astype(np.intp)  # or each count would convert them again
    numbers = numeric_columns(columns, settings)
    largest = max((variance(values) for values in numbers.values()), default=0.0)
    features: dict[str, Gaussian | Categorical] = {
        name: fit_gaussian(numbers[name], labels, count, VARIANCE_SMOOTHING * largest)
        if name in numbers
        else fit_categorical(column, labels, count, settings)
        for name, column in columns.items()
    }
    sizes = np.bincount(labels, minlength=count)
    return FeatureModel(np.log(np.maximum(sizes, 1e-10)), features)


def variance(values: Floats) -> float:
    present = values[~np.isnan(values)]
    return float(present.var()) if len(present) and np.ptp(present) else 0.0


def fit_gaussian(values: Floats, labels: Indices, count: int, smoothing: float) -> Gaussian:
    if not (present := ~np.isnan(values)).all():
        values, labels = values[present], labels[present]
    sizes = np.bincount(labels, minlength=count)
    if not len(values) or not np.ptp(values):  # a constant column says the same of every label
        return Gaussian(np.zeros(count), np.ones(count))
    means = np.bincount(labels, values, count) / np.maximum(sizes, 1)
    variances = np.bincount(labels, (values - means[labels]) ** 2, count) / np.maximum(sizes, 1)
    # A label that never had a value here is taken to be like all the rest.
    if not sizes.all():
        means[sizes == 0], variances[sizes == 0] = values.mean(), values.var()
    return Gaussian(means, np.maximum(variances + smoothing, 1e-100))


def fit_categorical(column: Column, labels: Indices, count: int, settings: Settings) -> Categorical:
    names, codes = column.as_categories()
    present = codes >= 0
    pairs = codes[present] * count + labels[present]  # one number for each category and label
    counts = np.bincount(pairs, minlength=len(names) * count).reshape(-1, count)
    seen = np.flatnonzero(counts.any(axis=1))
    smoothed = counts[seen] + settings.smoothing(len(seen))
    return Categorical([names[row] for row in seen], np.log(smoothed / smoothed.sum(axis=0)))
