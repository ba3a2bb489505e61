import json
import math
import random
import subprocess
import sys

import numpy as np
import pytest

import dataprep
from dataprep.testing import check_operator, scripted
from dataprep_das import points

EAST, NORTH, WEST = [1, 0], [0, 1], [-1, 0]
FRUIT = ["apple", "pear", "plum", "fig", "lime", "kiwi", "date"]


def vectors(*values):
    return [{"v": value} for value in values]


def around(centre, count, seed=0):
    return vectors(*(np.random.default_rng(seed).normal(centre, 0.3, (count, len(centre)))).tolist())


def pairs(words, count, seed):
    rng = random.Random(seed)
    return [(" ".join(rng.choices(words, k=5)), " ".join(rng.choices(words, k=7))) for _ in range(count)]


def alpaca(words, count, seed):
    return [{"instruction": q, "input": "", "output": a} for q, a in pairs(words, count, seed)]


@pytest.fixture
def step(project):
    def make(name, proxy, **options):
        return {f"das.{name}": {"column": "v", "proxy": str(project.write("proxy.jsonl", proxy))} | options}

    return make


def test_score_of_two_right_angles_worked_by_hand(step):
    result = check_operator(step("score", vectors(NORTH)), vectors(EAST, [7.5, 0]))
    assert result.metrics["das"] == pytest.approx(-math.sqrt(2 - 2 * math.exp(-1)), abs=1e-9)
    assert result.rows == vectors(EAST, [7.5, 0])
    assert (result.metrics["encoder"], result.metrics["sigma"], result.metrics["sample"]) == (None, 1, 2)


def test_vectors_need_neither_torch_nor_the_local_plugin(project):
    project.write("a.jsonl", around([1, 0, 0], 20))
    program = """
import sys, dataprep
dataprep.Plugins.names = ["das"]
step = {"das.score": {"column": "v", "proxy": "a.jsonl"}}
print(dataprep.apply(step, [{"v": [1, 0, 0]}]).metrics["das"] < 0, "torch" in sys.modules)
try:
    dataprep.apply("das.diversity", [{"text": "words"}])
except dataprep.DataprepError as error:
    print(error)
"""
    said = subprocess.run([sys.executable, "-c", program], cwd=project.path, capture_output=True, text=True)
    assert said.stdout.startswith("True False\n"), said.stderr
    assert "Install the plugin `local`" in said.stdout


@pytest.mark.parametrize("bad", [[0, 0], [1, None], ["1", "2"], [[1], [2]], [], "  ", 7, None])
def test_a_value_with_no_direction_fails_its_row_alone(step, bad):
    result = dataprep.apply(step("score", vectors(EAST)), vectors(EAST, bad, EAST), max_failed=0.5)
    assert [(reject["status"], reject["source"]) for reject in result.rejects] == [("failed", "rows:2")]
    assert result.metrics["das"] == 0


def test_vectors_that_csv_turned_into_text_are_still_vectors(step):
    rows = around([1, *[0] * 7], 5) + vectors([1e-7, 0, *[-1.0] * 6])
    result = dataprep.apply(step("score", rows), [{"v": json.dumps(row["v"])} for row in rows])
    assert (result.metrics["das"], result.metrics["encoder"]) == (pytest.approx(0, abs=1e-6), None)


def test_vectors_of_other_lengths_are_refused_by_name(step):
    with pytest.raises(dataprep.DataprepError, match="rows:1 has 2 numbers, but rows:3 has 3 numbers"):
        dataprep.apply(step("score", vectors(EAST)), vectors(EAST, EAST, [1, 2, 3]))
    with pytest.raises(dataprep.DataprepError, match="one encoder"):
        dataprep.apply(step("score", vectors([1, 2, 3])), vectors(EAST))


@pytest.mark.parametrize(("proxy", "message"), [([], "no rows"), ([{"w": EAST}], r"proxy\.jsonl:1.*no `v`")])
def test_a_useless_proxy_is_refused_before_the_run(step, proxy, message):
    with pytest.raises(dataprep.SpecError, match=message):
        dataprep.apply(step("score", proxy), vectors(EAST))


def test_rows_in_no_known_form_are_told_how_to_name_their_column():
    with pytest.raises(dataprep.DataprepError, match=r"set `column`.*It has Q, A"):
        dataprep.apply("das.diversity", [{"Q": "Hi", "A": "Hello"}])


def test_a_gpu_that_is_not_there_is_refused_before_anything_is_embedded(step, monkeypatch):
    monkeypatch.setattr("dataprep_das.kernel.has_gpu", lambda: False)
    with pytest.raises(dataprep.SpecError, match="needs an NVIDIA GPU"):
        dataprep.validate({"steps": [step("score", [{"text": "a"}], column=None, device="cuda")]})


def test_candidates_are_sampled_alike_ranked_and_tied(step):
    sets = {"far": around([0, 1, 0], 300), "near": around([1, 0.5, 0], 80, 1), "twin": around([1, 0.5, 0], 200, 2)}
    rows = [row | {"set": name} for name, own in sets.items() for row in own]
    random.Random(0).shuffle(rows)
    proxy = around([1, 0, 0], 150, 3)
    metrics = dataprep.apply(step("score", proxy, by="set"), rows).metrics
    assert [own["sample"] for own in metrics["sets"].values()] == [80] * 3
    assert metrics["proxy"]["sample"] == 150
    assert {name: own["tied_with"] for name, own in metrics["sets"].items()} == {
        "near": ["twin"],
        "twin": ["near"],
        "far": [],
    }
    assert [at["rank"] for at in metrics["sets"]["far"]["by_sigma"].values()] == [3] * 5
    alone = dataprep.apply(step("score", proxy, sigma=2), sets["near"]).metrics
    assert metrics["sets"]["near"]["by_sigma"]["2"]["das"] == pytest.approx(alone["das"])
    assert (
        dataprep.apply(step("score", proxy, by="set", equal_sizes=False), rows).metrics["sets"]["far"]["sample"] == 300
    )


def test_only_the_sample_is_embedded_and_a_new_row_costs_at_most_itself(step):
    seen = []
    models = {"embedder": scripted(vector=lambda text: seen.append(text) or [1, len(text)])}
    rows, proxy = ([{"v": f"{name} {number}"} for number in range(200)] for name in ("row", "proxy"))
    dataprep.apply(step("score", proxy, sample=20), rows, models=models)
    assert len(seen) == 40
    dataprep.apply(step("score", [{"v": "new"}, *proxy], sample=20), [{"v": "newer"}, *rows], models=models)
    assert set(seen[40:]) <= {"new", "newer"}


def test_sets_too_large_for_memory_score_the_same_from_disk(step, monkeypatch):
    options, rows = step("score", around([1, 0, 0], 90), sample="all"), around([1, 1, 0], 70, 1)
    expected = dataprep.apply(options, rows).metrics
    monkeypatch.setattr(points, "MEMORY_BYTES", 100)
    monkeypatch.setattr(points, "CHUNK_ROWS", 16)
    assert dataprep.apply(options, rows).metrics == expected


@pytest.mark.parametrize(
    ("rows", "vendi", "distance"),
    [
        ([EAST] * 3, 1, 0),
        ([EAST, NORTH], 2, 1 - 0.5**0.5),
        ([EAST, WEST], 1, 1),
        ([EAST, EAST, EAST, NORTH], 0.75**-0.75 * 0.25**-0.25, 1 - 10**0.5 / 4),
    ],
)
def test_diversity_worked_by_hand(rows, vendi, distance):
    metrics = check_operator({"das.diversity": {"column": "v"}}, vectors(*rows)).metrics
    assert (metrics["vendi"], metrics["centroid_distance"]) == pytest.approx((vendi, distance))


def test_each_rows_alignment_is_the_score_of_that_row_alone(step):
    result = check_operator(step("align", vectors(EAST, EAST)), vectors(EAST, NORTH, WEST))
    expected = [-math.sqrt(2 - 2 * math.exp(-squared / 2)) for squared in (0, 2, 4)]
    assert [row["alignment"] for row in result.rows] == pytest.approx(expected, abs=1e-5)


def test_selection_follows_the_proxys_mix_and_leaves_out_its_copies(step):
    proxy = around([1, 0, 0], 150) + around([0, 1, 0], 50, 1)
    rows = around([0, 0, 1], 200, 2) + around([0, 1, 0], 200, 3) + around([1, 0, 0], 60, 4) + proxy[:5]
    result = check_operator(step("select", proxy, k=20), rows)
    directions = np.bincount([np.argmax(row["v"]) for row in result.rows], minlength=3)
    assert directions.sum() == 20
    assert directions == pytest.approx([15, 5, 0], abs=2)
    assert [reject["row"] for reject in result.rejects if reject["reason"] == "proxy_copy"] == proxy[:5]
    assert result.metrics["held_out"] == 100
    assert result.metrics["gain"] == result.metrics["das"] - result.metrics["random_das"] > 0.3


def test_a_copy_in_other_case_is_left_out_even_if_the_proxys_sample_lacks_it(step):
    proxy = [{"v": f"Row {number}"} for number in range(30)]
    rows = [{"v": f"row  {number}\n"} for number in range(32)]
    result = dataprep.apply(step("select", proxy, k=9, sample=4), rows, models={"embedder": scripted()})
    assert (result.rows, result.metrics["selected"]) == (rows[30:], 2)


def test_k_center_reaches_every_cluster_and_can_mark():
    rows = vectors(*[EAST] * 20, NORTH, WEST)
    result = check_operator({"das.select": {"column": "v", "method": "kcenter", "k": 3, "mark": "kept"}}, rows)
    assert [row["v"] for row in result.rows if row["kept"]] == [EAST, NORTH, WEST]
    assert result.metrics["radius"] == 0


def test_every_chat_form_of_the_same_words_scores_the_same(project):
    texts = pairs(FRUIT, 12, 0)
    forms = {
        "alpaca": alpaca(FRUIT, 12, 0),
        "sharegpt": [{"conversations": [{"from": "human", "value": q}, {"from": "gpt", "value": a}]} for q, a in texts],
        "messages": [
            {"messages": [{"role": "user", "content": q}, {"role": "assistant", "content": a}]} for q, a in texts
        ],
        "text": [{"text": f"{q}\n\n{a}"} for q, a in texts],
    }
    options = {"das.score": {"proxy": str(project.write("proxy.jsonl", forms["text"]))}}
    for rows in forms.values():
        assert dataprep.apply(options, rows, models={"embedder": scripted()}).metrics["das"] == pytest.approx(
            0, abs=1e-6
        )


def test_the_command_ranks_files_and_its_report_has_intervals_and_a_map(project):
    project.write("far/train.jsonl", [*around([0, 1, 0], 40), {"v": None}])
    project.write("near/train.jsonl", around([1, 0, 0], 30, 1))
    project.write("proxy.jsonl", [{"w": row["v"]} for row in around([1, 0, 0], 50, 2)])
    words = [
        "das",
        "far/train.jsonl",
        "near/train.jsonl",
        "--proxy",
        "proxy.jsonl",
        "--column",
        "v",
        "--proxy-column",
        "w",
    ]
    done = project.dataprep(*words)
    assert [line.split()[:2] for line in done.stdout.splitlines()[1:3]] == [["1", words[2]], ["2", words[1]]]
    assert "Left out 1 rows, such as far/train.jsonl:41" in done.stderr
    panels = json.loads((project.path / "runs/das/summary.json").read_text())["steps"][0]["panels"]
    assert [panel["type"] for panel in panels] == ["Intervals", "Table", "Table", "Scatter"]
    far, near, proxy = (np.mean(panels[3]["series"][name], axis=0) for name in (*words[1:3], "(proxy)"))
    assert np.linalg.norm(near - proxy) < np.linalg.norm(far - proxy) / 3
    assert "Map of the sets" in (project.path / "runs/das/report.html").read_text()
    project.write("empty.jsonl", "")
    assert "empty.jsonl has no row" in project.dataprep("das", "empty.jsonl", *words[1:], code=1).stderr


@pytest.mark.parametrize("name", ["das-rank", "das-published", "das-select"])
def test_ready_specs_run(project, specs, server, name):
    project.dataprep("validate", specs / f"das/{name}.yaml")
    embedder = f"models.embedder={json.dumps(server.model())}"
    project.run(specs / f"das/{name}.yaml", "--set", embedder, *(["--output", "out.jsonl"] * (name == "das-select")))
    metrics = project.summary["steps"][0]["metrics"]
    if name == "das-select":
        assert len(project.read("out.jsonl")) == metrics["selected"] == 8
    else:
        assert list(metrics["sets"]) == ["word-problems", "small-talk"]


@pytest.mark.real_model
def test_real_math_is_closer_to_a_math_proxy_than_real_chat_is(project, data):
    names = [
        "text/sharegpt_format_glaive_toolcall.json.gz",
        "math/gsm8k_train.jsonl.gz",
        "text/messages_format_kto.json.gz",
    ]
    paths = [str(data / name) for name in names]
    done = project.dataprep("das", *paths, "--proxy", data / "math/gsm8k_test.jsonl.gz", "--sample", 30, "--json")
    sets = json.loads(done.stdout)["sets"]
    assert (sets[paths[1]]["rank"], sets[paths[1]]["tied_with"]) == (1, [])
    assert sets[paths[2]]["truncated"] > sets[paths[1]]["truncated"]
