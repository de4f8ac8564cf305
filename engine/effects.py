"""A linear model of repeated measures, whose tests hold when people differ in their slopes.

The estimates are those of a model with a random intercept. Their covariance is taken from how the
subjects differ, as in Bell and McCaffrey (2002), so no form is assumed for the slopes. In a
balanced design each F is that of the textbook ANOVA.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtrit

from engine.types import FloatArray, IntArray

_TINY = 1e-9


class TermTest(NamedTuple):
    """A test that some coefficients are all 0. A single one has an estimate and a 95% interval."""

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    statistic: float = np.nan
    df: float = np.nan
    df_error: float = np.nan
    p: float = np.nan


class RepeatedMeasuresModel:
    """Fits `y` to a (rows, coefficients) `design` of full rank, with a constant among its columns.

    Args:
        subjects: each row's number from 0, in ascending order.
        weights: each row's precision.
    """

    def __init__(
        self, design: FloatArray, y: FloatArray, subjects: IntArray, weights: FloatArray
    ) -> None:
        starts = np.flatnonzero(np.diff(subjects, prepend=-1))
        rows, totals = np.column_stack([design, y]), np.add.reduceat(weights, starts)
        means = np.add.reduceat(rows * weights[:, None], starts) / totals[:, None]
        centred = (rows - means[subjects]) * np.sqrt(weights)[:, None]
        within = np.array([own.T @ own for own in np.split(centred, starts[1:])])
        ratio = _variance_ratio(within.sum(axis=0), means, totals, len(y))
        between = means[:, :, None] * means[:, None, :] / (ratio + 1 / totals)[:, None, None]
        products = within + between  # each subject's whitened cross-products, with y last
        grams, moments = products[:, :-1, :-1], products[:, :-1, -1]

        self._root = np.linalg.inv(np.linalg.cholesky(grams.sum(axis=0)))
        self.coefficients = self._root.T @ self._root @ moments.sum(axis=0)
        self._shares = self._root @ grams @ self._root.T
        leverages, axes = np.linalg.eigh(self._shares)
        # A direction that one subject alone decides leaves no residual.
        is_alone = leverages > 1 - 1e-7
        gains = np.where(is_alone, 0, 1 / np.sqrt((1 - leverages).clip(_TINY)))
        self._gains = (axes * gains[:, None, :]) @ axes.swapaxes(1, 2)
        self._untestable = axes.swapaxes(1, 2)[is_alone]
        scores = (moments - grams @ self.coefficients) @ self._root.T
        self._influences = np.einsum("sij,sj->si", self._gains, scores) @ self._root

    def test(self, columns: list[int]) -> TermTest:
        """Test coefficients together by an ANOVA-type F, with Huynh and Feldt's correction."""
        count, contrasts = len(columns), self._root[:, columns]
        estimate = float(self.coefficients[columns[0]]) if count == 1 else np.nan
        whiten = np.linalg.inv(np.linalg.cholesky(contrasts.T @ contrasts))
        influences = self._influences[:, columns] @ whiten.T
        covariance = influences.T @ influences
        is_flat = np.abs(self._influences[:, columns]).max() < _TINY
        if is_flat or np.abs(self._untestable @ contrasts @ whiten.T).max(initial=0) > 1e-4:
            return TermTest(estimate)
        statistic = np.square(whiten @ self.coefficients[columns]).sum() / np.trace(covariance)
        error_df = self._satterthwaite(contrasts @ whiten.T)
        box = np.trace(covariance) ** 2 / np.square(covariance).sum()
        each = error_df / count
        df = np.clip(((each + 1) * box - 2) / max(each - box, _TINY), 1, count)
        error_df *= df / count
        p = float(fdtrc(df, error_df, statistic))
        if count > 1:
            return TermTest(statistic=statistic, df=df, df_error=error_df, p=p)
        margin = stdtrit(error_df, 0.975) * np.linalg.norm(self._influences[:, columns])
        return TermTest(estimate, estimate - margin, estimate + margin, statistic, 1, error_df, p)

    def _satterthwaite(self, contrasts: FloatArray) -> float:
        """Return the degrees of freedom of the summed variances of orthonormal contrasts."""
        gained = self._gains @ contrasts
        shared = self._shares @ gained
        own, overlap = gained.swapaxes(1, 2) @ shared, shared.swapaxes(1, 2) @ shared
        across = np.einsum("sic,sjc->ij", shared, shared)
        squares = np.square(own).sum() - 2 * (own * overlap).sum() + np.square(across).sum()
        return float(np.trace(own - overlap, axis1=1, axis2=2).sum() ** 2 / squares)


def _variance_ratio(within: FloatArray, means: FloatArray, totals: FloatArray, rows: int) -> float:
    """Estimate the variance between subjects, as a multiple of that within them."""
    slopes, _, rank, _ = np.linalg.lstsq(within[:-1, :-1], within[:-1, -1], rcond=_TINY)
    error, df = within[-1, -1] - slopes @ within[:-1, -1], rows - len(means) - rank
    if df < 1 or error < _TINY * within[-1, -1] or error <= 0:
        return 1.0
    constant = means[:, :-1][:, np.diag(within)[:-1] < _TINY]
    levels = means[:, -1] - means[:, :-1] @ slopes
    levels -= constant @ np.linalg.lstsq(constant, levels, rcond=None)[0]
    variance = np.square(levels).sum() / max(len(means) - constant.shape[1], 1)
    return float(np.clip(variance / (error / df) - np.mean(1 / totals), 0, 1e4))
