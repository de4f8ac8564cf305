import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm

import femap
from tests.support.experiments import null_trials


def balanced(levels=2, subjects=12):
    return null_trials(np.random.default_rng(0), subjects, levels, dropouts=False)


def by_term(table, formula, **options):
    return femap.effects(table, formula, **options).set_index("term")


@pytest.mark.parametrize("levels", [2, 3])
def test_within_factors_agree_with_a_repeated_measures_anova(levels):
    table = balanced(levels).assign(half=lambda t: np.where(t.trial % 2, "odd", "even"))
    found = by_term(table, "stimulus * half")
    expected = AnovaRM(table, "change", "subject", ["stimulus", "half"], aggregate_func="mean")
    expected = expected.fit().anova_table
    assert found.statistic[expected.index].tolist() == pytest.approx(expected["F Value"].tolist())
    exact = expected[expected["Num DF"] == 1]
    assert found.p[exact.index].tolist() == pytest.approx(exact["Pr > F"].tolist())


def test_three_levels_get_huynh_and_feldts_correction_and_a_row_for_each():
    found = by_term(table := balanced(3), "stimulus")
    cells = table.groupby(["subject", "stimulus"]).change.mean().unstack()
    spread = np.linalg.eigvalsh(np.cov(cells.sub(cells.mean(axis=1), axis=0).T))
    box = spread.sum() ** 2 / np.square(spread).sum()
    df = min((12 * box - 2) / (11 - box), 2)
    assert found.loc["stimulus", ["df", "df_error"]].tolist() == pytest.approx([df, 11 * df])
    paired, row = stats.ttest_rel(cells.pleasant, cells.control), found.loc["stimulus[pleasant]"]
    assert [row.p, row.low, row.high] == pytest.approx(
        [paired.pvalue, *paired.confidence_interval()]
    )
    assert found.p_holm.count() == 1


def test_a_mixed_design_agrees_with_the_textbook():
    found = by_term(table := balanced(), "group * stimulus")
    cells = table.groupby(["subject", "group", "stimulus"]).change.mean().unstack().reset_index()
    between = anova_lm(ols("I(pleasant + control) ~ group", cells).fit())
    within = anova_lm(ols("I(pleasant - control) ~ C(group, Sum)", cells).fit(), typ=3)
    assert found.p.tolist() == pytest.approx([between["PR(>F)"].iloc[0], *within["PR(>F)"][:2]])
    gains = (cells.pleasant - cells.control).groupby(cells.group).mean()
    assert found.estimate["group:stimulus"] == pytest.approx(gains.patients - gains.controls)
    assert found.contrast["group"] == "patients − controls"
    turned = by_term(table, "group * stimulus", references={"group": "patients"})
    assert turned.estimate["group"] == pytest.approx(-found.estimate["group"])


def test_a_rating_is_a_number_unless_it_is_made_a_factor():
    table = null_trials(np.random.default_rng(0), 30).rename(columns={"rating": "my rating.resp"})
    table["change"] += 0.5 * table["my rating.resp"]
    table.loc[table.subject == 3, "change"] = np.nan
    row = by_term(table, "change ~ (group + stimulus) + my rating.resp").loc["my rating.resp"]
    assert row.low < 0.5 < row.high < row.low + 0.2 and (row.n, row.left_out) == (
        table.subject.nunique() - 1,
        "3",
    )
    assert len(by_term(table, "C(my rating.resp)")) == 1 + 8


def test_one_subject_is_tested_over_trials_and_a_group_of_one_not_at_all():
    table = balanced()
    own = table[table.subject == 0]
    a, b = (own.change[own.stimulus == name] for name in ("pleasant", "control"))
    assert by_term(own, "stimulus").p.item() == pytest.approx(stats.ttest_ind(a, b).pvalue)
    lone = by_term(table.assign(group=table.subject == 0), "group + stimulus")
    assert lone.p.isna().tolist() == [True, False]


def test_intensities_are_not_compared_between_people_as_they_are():
    table = balanced().assign(measure="valence")
    with pytest.raises(femap.InputError, match="pass `relative=True`"):
        femap.effects(table, "group")
    assert len(femap.effects(table, "stimulus + rating")) == 2
    assert len(femap.effects(table, "group", relative=True)) == 1


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("", "Give a formula"),
        ("colour * group", "“colour”, which is no column"),
        ("print('x')", "“print”, which is no column"),
        ("group *", "cannot be read"),
        ("group stimulus", "cannot be read"),
        ("group + twin", "twin cannot be told from the terms before it"),
        ("recording", "only one value of recording"),
        ("C(trial)", "more than 100 levels"),
    ],
)
def test_a_bad_formula_is_named(formula, cause):
    table = balanced()
    with pytest.raises(femap.InputError, match=cause):
        femap.effects(table.assign(twin=table.group), formula)


def test_a_measure_that_a_group_lacks_loses_only_its_own_tests():
    table = balanced()
    lacking = table.assign(measure="au06", change=table.change.where(table.group == "controls"))
    found = femap.effects(pd.concat([table, lacking]), "group")
    assert found.p.notna().tolist() == [True, False] and found.left_out[1].startswith("0, 2, 4")


def test_a_word_among_ratings_and_an_unknown_reference_are_refused():
    table = balanced()
    with pytest.raises(femap.InputError, match="rating holds numbers, but also “timeout”"):
        femap.effects(table.assign(rating=["timeout", *table.rating[1:]]), "rating")
    with pytest.raises(femap.InputError, match="no stimulus “Pleasant”"):
        femap.effects(table, "stimulus", references={"stimulus": "Pleasant"})
