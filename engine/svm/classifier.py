"""The conformal SVM as a scikit-learn estimator."""

from copy import copy
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from engine.archive import nest, part
from engine.svm.one_vs_rest import OneVsRest, gaussian, squared_distances
from engine.svm.selection import assign_folds, choose_tau, score_taus
from engine.types import Arrays, FloatArray, IntArray

_BATCH_ROWS = 512


class ConformalSVC(ClassifierMixin, BaseEstimator):
    """One-vs-rest SVMs with a modified kernel (Liejun et al. 2009, after Amari and Wu 1999).

    Samples are projected onto their principal components and scaled to a total variance of 1.
    Each machine is trained with K(x, y) = exp(-|x - y|² / 2σ²), then again with p(x) p(y) K(x, y),
    where p(x) sums exp(-|x - s|² / 2τ²) over its support vectors s. Training takes memory in
    proportion to the square of the number of samples.

    Parameters
    ----------
    tau : τ; "auto" to choose it by cross-validation; None for the plain kernel.
    sigma : σ.
    C : the penalty on margin violations.
    n_components : at most this many principal components; None keeps the features as they are.
    random_state : seeds the folds and the principal components of large data.

    Attributes
    ----------
    tau_ : the τ in use; None for the plain kernel.
    tau_scores_ : each candidate's cross-validated balanced accuracy; empty when τ was given or no
        sample could be held out. All folds share one projection, so these rank the candidates
        but are no estimate of accuracy on new data.
    C_ : (classes,), each machine's penalty: C, or less where the classes overlap so much that C
        could not be reached in bounded time.
    classes_ : (classes,), sorted.
    """

    def __init__(
        self,
        tau: Literal["auto"] | float | None = "auto",
        sigma: float = 1.0,
        C: float = 1e5,
        n_components: int | None = 28,
        random_state: Any = None,
    ) -> None:
        self.tau = tau
        self.sigma = sigma
        self.C = C
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on X, shape (samples, features). Rows of one group are held out together."""
        self._check_options()
        inputs, targets = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(targets)
        classes, codes = np.unique(targets, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("An SVM needs at least two classes, but y holds one class.")
        group_codes = _group_codes(groups, len(codes))
        rng = check_random_state(self.random_state)

        self.classes_ = classes
        points = self._fit_projection(inputs, rng)
        distances = squared_distances(points, points)
        kernel = gaussian(distances, self.sigma)
        self.tau_scores_: dict[float | None, float] = {}
        if self.tau == "auto":
            folds = assign_folds(codes, group_codes, rng)
            self.tau_scores_ = score_taus(distances, kernel, codes, folds, self.C)
            self.tau_ = choose_tau(self.tau_scores_)
        else:
            self.tau_ = self.tau

        plain = final = OneVsRest.train_plain(kernel, codes, self.C)
        if self.tau_ is not None:
            final = plain.magnified(distances, kernel, codes, self.C, self.tau_)
        supports = np.flatnonzero(plain.coefficients.any(axis=0) | final.coefficients.any(axis=0))
        self.support_vectors_ = points[supports]
        self._plain, self._final = plain.restricted(supports), final.restricted(supports)
        return self

    @property
    def C_(self) -> FloatArray:
        check_is_fitted(self)
        return self._final.penalties

    @property
    def plain(self) -> Self:
        """The fitted SVM with the plain kernel, from the first round of the same training."""
        check_is_fitted(self)
        plain = copy(self)
        plain.tau, plain.tau_, plain.tau_scores_, plain._final = None, None, {}, self._plain
        return plain

    def class_values(self, X: ArrayLike) -> FloatArray:
        """Return each machine's decision value: shape (samples, classes), even for two classes."""
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype="numeric", reset=False)
        values = np.empty((len(inputs), len(self.classes_)))
        for batch in gen_batches(len(inputs), _BATCH_ROWS):
            points = self._project(inputs[batch]) / self.scale_
            distances = squared_distances(points, self.support_vectors_)
            values[batch] = self._final.decide(distances, gaussian(distances, self.sigma))
        return values

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Return the decision values, shape (samples, classes).

        For two classes the shape is (samples,), and a value is positive for the second class.
        """
        values = self.class_values(X)
        return (values[:, 1] - values[:, 0]) / 2 if len(self.classes_) == 2 else values

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class whose machine gives the largest decision value."""
        best = self.class_values(X).argmax(axis=1)
        return self.classes_[best]

    def to_arrays(self) -> Arrays:
        """Return all that prediction needs. A width or a count that is None is stored as 0."""
        check_is_fitted(self)
        scores = [(tau or 0.0, score) for tau, score in self.tau_scores_.items()]
        return {
            "options": np.array([self.sigma, self.C, self.n_components or 0]),
            "classes": np.array(self.classes_.tolist()),
            "mean": self.mean_,
            "components": self.components_,
            "scale": np.array(self.scale_),
            "support_vectors": self.support_vectors_,
            "tau_scores": np.array(scores).reshape(-1, 2),
            **nest("plain", self._plain.to_arrays()),
            **nest("final", self._final.to_arrays()),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        sigma, C, n_components = arrays["options"].tolist()
        svc = cls(sigma=sigma, C=C, n_components=int(n_components) or None)
        svc.classes_ = arrays["classes"]
        svc.mean_, svc.components_ = arrays["mean"], arrays["components"]
        svc.scale_ = float(arrays["scale"])
        svc.n_features_in_ = len(svc.mean_)
        svc.support_vectors_ = arrays["support_vectors"]
        svc._plain = OneVsRest.from_arrays(part("plain", arrays))
        svc._final = OneVsRest.from_arrays(part("final", arrays))
        svc.tau_scores_ = {tau or None: score for tau, score in arrays["tau_scores"].tolist()}
        svc.tau_ = svc._final.tau
        svc.tau = "auto" if svc.tau_scores_ else svc.tau_
        return svc

    def _check_options(self) -> None:
        for name in ("sigma", "C") if self.tau in ("auto", None) else ("sigma", "C", "tau"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 < float(value) < np.inf):
                raise ValueError(f"{name} must be a positive number, not {value!r}.")
        if self.n_components is not None:
            check_scalar(self.n_components, "n_components", Integral, min_val=1)

    def _fit_projection(self, inputs: FloatArray, rng: np.random.RandomState) -> FloatArray:
        self.mean_ = inputs.mean(axis=0)
        self.components_ = np.empty((0, inputs.shape[1]))
        if self.n_components is not None:
            count = min(self.n_components, len(inputs) - 1, inputs.shape[1])
            # Identical samples make PCA's shares of the variance 0 / 0; only its axes are used.
            with np.errstate(invalid="ignore", divide="ignore"):
                self.components_ = PCA(count, random_state=rng).fit(inputs).components_
        points = self._project(inputs)
        self.scale_ = float(np.sqrt(points.var(axis=0).sum())) or 1.0
        return points / self.scale_

    def _project(self, inputs: FloatArray) -> FloatArray:
        centred = inputs - self.mean_
        return centred @ self.components_.T if len(self.components_) else centred


def _group_codes(groups: ArrayLike | None, n_samples: int) -> IntArray:
    if groups is None:
        return np.arange(n_samples)
    if np.shape(groups) != (n_samples,):
        raise ValueError(f"groups has shape {np.shape(groups)}; expected ({n_samples},).")
    return np.unique(np.asarray(groups), return_inverse=True)[1]
