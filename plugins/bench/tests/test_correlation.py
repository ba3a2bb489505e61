import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dataprep
from dataprep.testing import check_operator
from dataprep_bench.statistics import correlation, mean_interval

STEP = {"bench.correlate": {"metrics": ["x"], "results": ["y"]}}


def table(xs, ys, **more):
    return [{"x": x, "y": y} | more for x, y in zip(xs, ys, strict=True)]


def test_correlations_worked_by_hand():
    (found,) = check_operator(STEP, table([1, 2, 3, 4], [1, 3, 2, 4])).metrics["correlations"]
    assert (found["pearson"], found["spearman"]) == pytest.approx((0.8, 0.8))
    # With four points r is uniform under the null; 8 of the 24 orders are as extreme.
    assert (found["pearson_p"], found["spearman_p"]) == pytest.approx((0.2, 8 / 24))


def test_a_perfect_order_of_three_is_not_significant():
    assert correlation([1, 2, 3], [1, 5, 6])["spearman_p"] == pytest.approx(1 / 3)


def test_many_candidates_get_about_the_p_value_that_scipy_permutes_for():
    x, y = np.random.default_rng(0).normal(size=(2, 12))
    expected = stats.pearsonr(*map(stats.rankdata, (x, y)), method=stats.PermutationMethod(rng=0)).pvalue
    assert correlation(x, y)["spearman_p"] == pytest.approx(expected, abs=0.03)


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), max_size=6))
def test_no_table_gives_nan(pairs):
    found = correlation([x for x, _ in pairs], [y for _, y in pairs])
    json.dumps(found, allow_nan=False)
    assert found["pearson"] is None or 0 < found["spearman_p"] <= 1


def test_pools_are_kept_apart_blanks_are_skipped_and_words_fail():
    rows = table(["1", "2", "3", ""], [2, 4, 6, 0], d="up") + table([1, 2, 3, "high"], [3, 2, 1, 0], d="down")
    result = dataprep.apply({"bench.correlate": STEP["bench.correlate"] | {"pool": "d"}}, rows, max_failed=0.2)
    found = [(each["pool"], each["n"], round(each["pearson"], 9)) for each in result.metrics["correlations"]]
    assert found == [("up", 3, 1), ("down", 3, -1)]
    assert [reject["reason"].partition(".")[0] for reject in result.rejects] == ["not_a_number: `x` is 'high'"]


@pytest.mark.parametrize(("seeds", "seed_spread"), [(3, 0), (3, 0.15), (5, 0.5)])
def test_intervals_over_seeds_and_items_cover_the_true_difference(seeds, seed_spread):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        differences = 1 + rng.normal(0, seed_spread, (seeds, 1)) + rng.normal(0, 1, 40) + rng.normal(0, 1, (seeds, 40))
        low, _, high = mean_interval(differences)
        covered += low <= 1 <= high
    assert 0.93 <= covered / 1000 <= 0.985


def test_one_seed_gives_the_paired_t_interval():
    low, _, high = mean_interval([[1, 0, 0, 1, 1, -1]])
    assert (low, high) == pytest.approx(stats.ttest_1samp([1, 0, 0, 1, 1, -1], 0).confidence_interval())


def test_the_ready_spec_plots_each_metric(project, specs):
    assert "Spearman" in project.run(specs / "bench/bench-quality.yaml").stdout
    (step,) = project.summary["steps"]
    assert [panel["type"] for panel in step["panels"]] == ["Table", "Scatter", "Scatter"]
    assert step["panels"][1]["series"]["web"] == [[-0.52, 30.4]]


def test_the_command_joins_a_run_folder_with_your_own_numbers(project):
    sets = {f"data/{name}.jsonl": {"das": das} for name, das in zip("abcd", (-4, -3, -2, -1), strict=True)}
    project.write("scores/summary.json", {"format": 1, "steps": [{"id": "das.score", "metrics": {"sets": sets}}]})
    project.write("mine.csv", "name,accuracy\nd,40\nc,20\nb,30\na,10\ne,5\n,\n,\n")
    words = ["correlate", "scores", "mine.csv", "--metric", "das.score.das", "--result"]
    assert project.dataprep(*words, "accuracy").stdout.splitlines()[1].split()[2:4] == ["4", "0.80"]
    assert "Did you mean `accuracy`?" in project.dataprep(*words, "acuracy", code=2).stderr
    project.write("mine.csv", "name,accuracy\nset a,10\n")
    assert "They are a, b, c, d, set a" in project.dataprep(*words, "accuracy", code=1).stderr
    project.write("mine.csv", "name,accuracy\na,10\nb,30\nTotal,40\n")
    assert "mine.csv:4 looks like a summary" in project.dataprep(*words, "accuracy", code=2).stderr
