import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from engine import ConformalSVC
from engine.archive import pack, unpack
from engine.svm.selection import assign_folds, choose_tau


def blobs(count, features=10, noise=1.0, classes=4):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(classes, features))
    y = np.arange(count) % classes
    return centres[y] + noise * rng.normal(size=(count, features)), y


def decide_with_libsvm(X, y, new, tau, sigma, C, components):
    """The paper's method, written out on scikit-learn's SVC."""
    pca = PCA(components).fit(X)
    scale = np.sqrt(pca.transform(X).var(axis=0).sum())
    within, across = (
        cdist(pca.transform(rows) / scale, pca.transform(X) / scale, "sqeuclidean")
        for rows in (X, new)
    )
    columns = []
    for label in np.unique(y):
        K, K_new = (np.exp(-d / (2 * sigma**2)) for d in (within, across))
        svc = SVC(kernel="precomputed", C=C, tol=1e-6).fit(K, y == label)
        if tau is not None:
            p, p_new = (np.exp(-d[:, svc.support_] / (2 * tau**2)).sum(1) for d in (within, across))
            svc.fit(np.outer(p, p) * K, y == label)
            K_new = np.outer(p_new, p) * K_new
        columns.append(svc.decision_function(K_new))
    return np.column_stack(columns)


@parametrize_with_checks([ConformalSVC(C=10), ConformalSVC(tau=0.5, n_components=None)])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("tau", [None, 0.18, 1.0])
@pytest.mark.parametrize(("sigma", "C"), [(1.0, 1e5), (0.7, 1.0)])
def test_decides_as_the_method_written_out_on_libsvm(tau, sigma, C):
    X, y = blobs(120)
    svc = ConformalSVC(tau, sigma, C, n_components=6).fit(X[:80], y[:80])
    expected = decide_with_libsvm(X[:80], y[:80], X[80:], tau, sigma, C, 6)
    np.testing.assert_allclose(svc.decision_function(X[80:]), expected, atol=0.02)
    assert svc.C_.tolist() == [C] * 4


def test_the_plain_svm_comes_with_the_same_fit():
    X, y = blobs(80)
    svc = ConformalSVC(tau=0.5).fit(X, y)
    expected = ConformalSVC(tau=None).fit(X, y).decision_function(X)
    np.testing.assert_allclose(svc.plain.decision_function(X), expected, atol=1e-9)
    assert not np.allclose(svc.decision_function(X), expected, atol=0.01)


def test_the_plain_kernel_wins_a_tie():
    svc = ConformalSVC(random_state=0).fit(*blobs(60, noise=0.01))
    assert svc.tau_scores_[None] == svc.tau_scores_[0.18] == 1
    assert svc.tau_ is None


def test_a_stronger_tau_must_be_clearly_better():
    assert choose_tau({None: 0.80, 1.0: 0.81, 0.18: 0.5}) is None
    assert choose_tau({None: 0.80, 1.0: 0.89, 0.18: 0.9}) == 1.0
    assert choose_tau({}) is None


def test_tau_is_chosen_by_its_scores_and_the_seed_repeats_it():
    X, y = blobs(150, noise=2.5)
    svc, again = (ConformalSVC(random_state=0).fit(X, y) for _ in range(2))
    assert svc.tau_ == choose_tau(svc.tau_scores_)
    assert len(set(svc.tau_scores_.values())) > 1
    assert again.tau_scores_ == svc.tau_scores_


def test_groups_keep_near_copies_from_flattering_the_scores():
    groups = np.repeat(np.arange(60), 5)
    X, y = np.random.default_rng(0).normal(size=(60, 10))[groups], groups % 2
    svc = ConformalSVC(random_state=0)
    assert svc.fit(X, y).tau_scores_[None] > 0.95
    assert svc.fit(X, y, groups=groups).tau_scores_[None] < 0.7


@pytest.mark.parametrize(
    ("per_class", "grouped", "scored"), [(1, False, False), (2, False, True), (9, True, True)]
)
def test_few_samples_or_one_group_to_a_class(per_class, grouped, scored):
    X, y = blobs(4 * per_class, features=50, noise=0.1)
    svc = ConformalSVC(random_state=0).fit(X, y, groups=y if grouped else None)
    np.testing.assert_array_equal(svc.predict(X), y)
    assert bool(svc.tau_scores_) == scored


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 6)), min_size=1, max_size=30))
def test_folds_keep_groups_whole_and_every_class_in_training(rows):
    codes, groups = np.array(rows).T
    folds = assign_folds(codes, groups, np.random.RandomState(0))
    for fold in set(folds) - {-1}:
        assert set(codes[folds != fold]) == set(codes)
    spread = np.array([len(set(groups[codes == code])) > 1 for code in codes])
    for group in set(groups):
        assert len(set(folds[spread & (groups == group)]) - {-1}) <= 1


def test_overlapping_classes_end_at_a_smaller_penalty_and_still_classify():
    rng = np.random.default_rng(0)
    y = np.arange(1400) % 3
    X = np.array([[0, 0], [2, 0], [1, 1.7]])[y] + rng.normal(size=(len(y), 2))
    svc = ConformalSVC(tau=1.0).fit(X[:400], y[:400])
    assert svc.C_.max() < svc.C
    assert svc.score(X[400:], y[400:]) > 0.68  # The best possible is about 0.74.


def test_identical_samples_give_finite_values():
    X = np.ones((12, 5))
    assert np.isfinite(ConformalSVC().fit(X, np.arange(12) % 3).decision_function(X)).all()


def test_the_features_scale_does_not_matter():
    X, y = blobs(80)
    svc = ConformalSVC(tau=None, n_components=None)
    expected = svc.fit(X, y).decision_function(X)
    moved = 1000 * X + 1e6
    np.testing.assert_allclose(svc.fit(moved, y).decision_function(moved), expected, atol=0.01)


@pytest.mark.parametrize("options", [{}, {"tau": 0.5, "sigma": 0.8, "n_components": None}])
def test_stored_arrays_predict_the_same(options):
    X, y = blobs(700)
    names = np.array(["fear", "anger", "neutral", "pain"], dtype=object)[y]
    svc = ConformalSVC(**options).fit(X[:80], names[:80])
    loaded = ConformalSVC.from_arrays(unpack(pack(svc.to_arrays())))
    np.testing.assert_allclose(loaded.decision_function(X), svc.decision_function(X), atol=1e-9)
    np.testing.assert_array_equal(loaded.plain.predict(X), svc.plain.predict(X))
    np.testing.assert_array_equal(loaded.predict(X[600:]), svc.predict(X)[600:])
    assert (loaded.tau_, loaded.tau_scores_) == (svc.tau_, svc.tau_scores_)
    assert loaded.get_params() == svc.get_params()


@pytest.mark.parametrize(
    ("name", "value"), [("tau", 0), ("tau", "best"), ("sigma", -1), ("C", 0), ("n_components", 0)]
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        ConformalSVC(**{name: value}).fit(*blobs(8))


def test_one_class_and_mismatched_groups_are_refused():
    X, y = blobs(8)
    with pytest.raises(ValueError, match="two classes"):
        ConformalSVC().fit(X, np.zeros(8))
    with pytest.raises(ValueError, match="groups"):
        ConformalSVC().fit(X, y, groups=[0, 1])
