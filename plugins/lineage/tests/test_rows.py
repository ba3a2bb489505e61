import gzip
import json
import random

import pytest

import dataprep
from benchmarks.case import prose
from dataprep import DataprepError
from dataprep.testing import check_operator
from dataprep_lineage import store
from dataprep_lineage.graph import Edge, Graph


def save_graph(project, *edges, domains=None):
    graph = Graph()
    graph.add(Edge(target, source, *rest) for source, target, *rest in edges)
    for name, domain in (domains or {}).items():
        graph.node(name).domains = [domain]
    return str(project.write("lineage.json", graph.encode()))


def inputs(project, datasets):
    return [{"name": name, "path": str(project.write(f"{name}.jsonl", rows))} for name, rows in datasets.items()]


def questions(count, seed):
    rng = random.Random(seed)
    return [{"question": prose(rng, 36)} for _ in range(count)]


def scan(project, datasets, **options):
    spec = {"input": inputs(project, datasets), "steps": [{"lineage.scan": options}]}
    return dataprep.run(spec, run_dir=project.path / "run", workers=1).summary["steps"][0]["metrics"]


@pytest.fixture(params=["made up", "gsm8k"])
def problems(request):
    """Training and test problems."""
    if request.param == "made up":
        return questions(7000, 1), questions(1300, 2)
    files = (request.getfixturevalue("data") / f"math/gsm8k_{split}.jsonl.gz" for split in ("train", "test"))
    return [[json.loads(line) for line in gzip.decompress(file.read_bytes()).splitlines()] for file in files]


def test_family_with_planted_overlap_a_copy_and_a_leak(project, problems, show):
    train, test = problems
    leaked = test[:200]

    def chat(rows):
        return [
            {"conversations": [{"from": "human", "value": r["question"].upper()}, {"from": "gpt", "value": "?"}]}
            for r in rows
        ]

    family = {
        "grandparent": train[:1800] + leaked,
        "parent": train[:900] + leaked[:100] + train[2000:3000],
        "child": chat(train[:450] + leaked[:50] + train[3000:4000] + train[3000:3500]),
        "sibling": train[300:900] + train[4000:4400],
        "other": train[5000:6000],
        "copy": [{"prompt": f"{row['question']} Explain."} for row in train[5000:5800]],
        "pretender": train[6000:6500],
    }
    edges = [("grandparent", "parent"), ("parent", "child"), ("grandparent", "sibling"), ("other", "pretender")]
    save_graph(project, *edges, ("child", "unseen"), ("other", "bystander"))
    named = [f"{entry['name']}={entry['path']}" for entry in inputs(project, family)]
    printed = project.dataprep(
        "lineage", "scan", *named, "--benchmark", f"test={project.write('t.jsonl', test)}"
    ).stdout
    found = show()
    overlap = {(row["source"], row["target"]): row for row in found["overlap"]}
    for edge, of_source, of_target in zip(edges, (0.5, 0.25, 0.3, 0), (0.5, 1 / 3, 0.6, 0), strict=True):
        assert (overlap[edge]["of_source"], overlap[edge]["of_target"]) == pytest.approx(
            (of_source, of_target), abs=0.01
        )
    assert [overlap[edge]["verdict"] for edge in edges] == ["confirmed"] * 3 + ["doubted"]
    assert found["redundancy"]["child"]["near"] == pytest.approx(0.25, abs=0.01)
    assert [(edge["source"], edge["target"]) for edge in found["proposed"]] == [("other", "copy")]
    assert overlap["other", "copy"]["of_source"] == pytest.approx(0.8, abs=0.01)
    assert "target: copy" in (project.path / "lineage.review.yaml").read_text()
    leaks = found["contamination"]["test"]
    for name, items in (("grandparent", 200), ("parent", 100), ("child", 50), ("other", 0)):
        assert leaks[name]["share"] == pytest.approx(items / len(test), abs=0.01)
    assert leaks["child"]["path"] == ["grandparent", "parent", "child"]
    assert "grandparent → parent → child" in printed
    assert (leaks["unseen"]["status"], leaks["unseen"]["share"]) == ("at_risk", None)
    assert leaks["bystander"]["status"] in ("unscanned", "at_risk")


def test_leak_is_traced_by_its_items_and_found_in_any_column(project):
    items, plain = questions(4, 3), questions(30, 4)
    datasets = {
        "wrong": items[:3],
        "right": items[3:] + plain,
        "mix": [{"question": "Another?", "answer": f"As in: {items[3]['question']}"}],
    }
    graph = save_graph(project, ("wrong", "mix"), ("right", "between"), ("between", "mix"), ("apart", "alone"))
    against = {"name": "b", "path": str(project.write("b.jsonl", items))}
    leaks = scan(project, datasets, graph=graph, against=against)["contamination"]["b"]
    assert leaks["mix"] == {"status": "leaked", "share": 0.25, "path": ["right", "between", "mix"]}
    assert [leaks[name]["status"] for name in ("between", "alone")] == ["at_risk", "unscanned"]


def test_a_source_is_not_blamed_for_a_leak_that_it_mostly_lacks(project):
    items = questions(10, 3)
    graph = save_graph(project, ("source", "mix"), *((f"far-{number}", "away") for number in range(50)))
    against = {"name": "b", "path": str(project.write("b.jsonl", items))}
    leaks = scan(project, {"source": items[:1], "mix": items}, graph=graph, against=against)["contamination"]["b"]
    assert (leaks["source"]["path"], leaks["mix"]["path"]) == (["source"], ["mix"])
    printed = project.dataprep("lineage", "show", "--graph", "run/lineage.json").stdout.partition("Contamination")[2]
    assert "51 others  unscanned" in printed


def test_a_column_for_a_misspelt_input_is_refused(project):
    with pytest.raises(DataprepError, match="Did you mean `exams`"):
        scan(project, {"exams": [{"question": "One?", "original": "Two?"}]}, columns={"exam": "original"})


def test_rewritten_questions_do_not_doubt_an_edge_and_siblings_can_still_be_copies(project):
    seeds, own = questions(50, 5), questions(50, 6)
    graph = save_graph(project, ("seeds", "evolved", "semantic_evolution"), ("seeds", "thief", "synthetic_generation"))
    found = scan(project, {"seeds": seeds, "evolved": own, "thief": own[:40]}, graph=graph)
    assert [row["verdict"] for row in found["overlap"]] == ["inconclusive", "inconclusive", "proposed"]


def test_copy_of_a_dataset_scanned_earlier_is_proposed(project):
    first = {"large": questions(3000, 7), "unrelated": questions(1000, 8)}
    scan(project, first)
    graph = project.write("lineage.json", (project.path / "run/lineage.json").read_bytes())
    found = scan(project, {"copy": first["large"][:900] + questions(100, 9)}, graph=str(graph))
    assert [(edge["source"], edge["target"]) for edge in found["proposed"]] == [("large", "copy")]


def test_short_wordless_and_repeated_rows():
    texts = ["yes", "no", "Yes", "好", "坏", "?!", "...", *["the same"] * 3]
    found = check_operator("lineage.scan", [{"text": text} for text in texts]).metrics["redundancy"]["rows"]
    assert (found["exact"], found["near"]) == pytest.approx((0.3, 0.3))


def test_rows_that_cannot_be_compared_are_never_called_clean(project):
    project.write("odd.jsonl", [{"Frage": "Wie viel?"}])
    project.write("none.jsonl", "")
    assert "Frage" in project.dataprep("lineage", "scan", "a=odd.jsonl", code=1).stderr
    assert (
        "has no rows"
        in project.dataprep("lineage", "scan", "a=odd.jsonl", "b=none.jsonl", "--column=Frage", code=2).stderr
    )
    assert not (project.path / "lineage.json").exists()
    project.dataprep(
        "lineage", "scan", "a=odd.jsonl", "--benchmark=b=odd.jsonl", "--column=a=Frage", "--column=b=Frage"
    )
    assert store.open_graph(project.path / "lineage.json").datasets["a"].scan.leaks["b"].items == [0]


def test_roots_share_rows_by_domain_and_out_degree(project):
    edges = [("popular", "mix"), ("popular", "other"), ("popular", "third"), ("rare", "mix"), ("code", "mix")]
    graph = save_graph(project, *edges, domains={"popular": "Math", "rare": "Math", "code": "Code"})
    datasets = {name: questions(100, name) for name in ("rare", "popular", "code", "mix")}

    def taken(**options):
        spec = {"input": inputs(project, datasets), "steps": [{"lineage.roots": {"graph": graph} | options}]}
        run = dataprep.run(spec, run_dir=project.path / "run", workers=1)
        return [sum(origin["input"] == name for origin in run.origins()) for name in datasets]

    assert taken(rows=120) == [20, 40, 60, 0]
    assert taken(rows=260) == [60, 100, 100, 0]
    assert taken(rows=120, k=1) == [0, 60, 60, 0]
    with pytest.raises(DataprepError, match="no dataset `rows`"):
        check_operator({"lineage.roots": {"graph": graph, "rows": 1}}, [{"n": 1}])
    assert (
        len(
            check_operator(
                {"lineage.roots": {"graph": save_graph(project, ("rows", "x")), "rows": 2}}, datasets["mix"]
            ).rows
        )
        == 2
    )
