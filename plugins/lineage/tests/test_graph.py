import gzip
import json
import shutil
from pathlib import Path

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from dataprep_lineage import export, findings, store
from dataprep_lineage.graph import Edge, Graph
from dataprep_lineage.settle import settle
from dataprep_lineage.structure import Structure, is_non_commercial

STORED = Path(__file__).parent / "stored"


def graph_of(*pairs):
    graph = Graph()
    graph.add(Edge(target, source, confidence=rest[0] if rest else 1) for source, target, *rest in pairs)
    settle(graph)
    return graph


def test_figures_of_a_diamond():
    graph = graph_of("ab", "ac", "bd", "cd", "de", "xe")
    graph.node("b").licenses, graph.node("e").licenses = ["cc-by-nc-sa-4.0"], ["mit"]
    graph.node("a").domains = graph.node("e").domains = ["Math"]
    found, last = findings.analyse(graph), findings.about(graph, "e")
    assert found["roots"] == ["a", "x"]
    assert [found["datasets"]["a"][figure] for figure in ("out_degree", "descendants")] == [2, 4]
    assert [name for name, row in sorted(found["datasets"].items()) if row["non_commercial"]] == ["b", "d", "e"]
    assert [found["domains"]["Math"][figure] for figure in ("datasets", "roots", "mean_depth")] == [2, 1, 1.5]
    assert last["paths_from"] == {"a": 2, "b": 1, "c": 1, "d": 1, "x": 1}
    assert last["non_commercial"] == [["b", "d", "e"]]
    assert last["dataset"]["inherited_licenses"] == ["cc-by-nc-sa-4.0", "mit", "unknown"]


def test_licences_that_bar_commercial_use():
    assert all(
        map(is_non_commercial, ["cc-by-nc-4.0", "CC BY-NC 2.0", "Attribution-NonCommercial", "qwen-research-only"])
    )
    assert not any(map(is_non_commercial, ["ncsa", "mit", "cc-by-sa-4.0", "apache-2.0", "Academic Free License"]))


def test_cycle_loses_its_least_confident_edge():
    graph = graph_of(("a", "b", 0.9), ("b", "c", 0.7), ("c", "a", 0.8), "dd")
    assert [edge.status for edge in graph.edges] == ["accepted", "cycle", "accepted", "cycle"]


@given(st.lists(st.tuples(st.sampled_from("abcdefg"), st.sampled_from("abcdefg"), st.floats(0, 1)), max_size=18))
def test_figures_match_networkx_on_any_graph(pairs):
    graph = graph_of(*pairs)
    structure = Structure(graph)
    kept = structure.directed
    assert all(nx.has_path(kept, edge.target, edge.source) for edge in graph.edges if edge.status == "cycle")
    for name, row in structure.table.items():
        paths = {other: list(nx.all_simple_paths(kept, other, name)) for other in nx.ancestors(kept, name)}
        assert structure.paths_to(name) == {other: len(found) for other, found in paths.items()}
        assert (row["ancestors"], row["descendants"]) == (len(paths), len(nx.descendants(kept, name)))
        assert row["repeated_sources"] == sum(len(found) > 1 for found in paths.values())
        assert row["depth"] == max((len(path) - 1 for found in paths.values() for path in found), default=0)


def test_exports_keep_awkward_names_as_text(tmp_path):
    name = 'x"] --> <b>&\x01\nclick'
    graph = graph_of((name, "a/b"))
    read = nx.parse_graphml(export.graphml(graph).decode())
    assert list(read.edges(data="relation")) == [(name.replace("\x01", " "), "a/b", "inclusion")]
    assert export.mermaid(graph).decode().splitlines() == [
        "flowchart LR",
        '  d0["x#34;#93; --#62; #60;b#62;#38;#1;#10;click"]',
        '  d1["a/b"]',
        "  d0 -->|inclusion| d1",
    ]


def test_published_graph_loads_and_its_reversed_edges_are_reported(project, data, show):
    files = [data / f"lineage/published_{kind}.jsonl.gz" for kind in ("edges", "nodes")]
    edges, nodes = ([json.loads(line) for line in gzip.decompress(file.read_bytes()).splitlines()] for file in files)
    dates, pairs = {node["name"]: node["year"] for node in nodes}, {(e["source"], e["target"]) for e in edges}
    reversed_pairs = {(source, target) for source, target in pairs if dates.get(source, "") > dates.get(target, "9")}
    project.dataprep("lineage", "add", *files)
    found = show()
    assert sum(found["edges"].values()) == len(pairs)
    assert {(e["source"], e["target"]) for e in found["set_aside"] if e["status"] == "against_time"} == reversed_pairs
    assert reversed_pairs
    assert "against_time" in project.dataprep("lineage", "show").stdout


def test_edge_list_as_a_spreadsheet_saves_it(project):
    project.write("edges.csv", "\ufeffSource,Target,Relation,Confidence\r\n a/one ,a/two,Semantic evolution,0.5\r\n")
    project.dataprep("lineage", "add", "edges.csv")
    [edge] = store.open_graph(project.path / "lineage.json").edges
    assert (edge.source, edge.relation, edge.status) == ("a/one", "semantic_evolution", "pending")


def test_runs_become_edges_and_chain_through_their_files(project, show):
    project.write("a/train.jsonl", [{"text": "one"}])
    project.write("b.jsonl", [{"text": "two"}])
    project.write("c/train.jsonl", [{"text": "three"}])
    inputs = [{"path": "a/train.jsonl", "license": "cc-by-nc-4.0"}, {"path": "b.jsonl", "name": "org/b"}]
    for name, source in (("mixed", inputs), ("final", ["out/mixed.jsonl", "c/train.jsonl"])):
        spec = {"name": name, "input": source, "steps": [{"filter": {"where": "true"}}], "output": f"out/{name}.jsonl"}
        dataprep.run(project.write(f"{name}.yaml", spec), run_dir=project.path / name)
    project.dataprep("lineage", "add", "final", "mixed")
    found = show("final")
    assert set(found["paths_from"]) == {"mixed", "a/train.jsonl", "org/b", "c/train.jsonl"}
    assert [path[1:] for path in found["non_commercial"]] == [["mixed", "final"]]


def test_edges_from_cards_are_written_and_read_as_a_graph(project, specs):
    written = {"path": str(project.path / "g.json"), "format": "lineage"}
    step = {"lineage.sources": {"dataset": "path", "card": "text"}}
    dataprep.run(
        {"input": str(specs / "lineage/cards"), "steps": [step], "output": written}, run_dir=project.path / "a"
    )
    run = dataprep.run({"input": written, "steps": [{"filter": {"where": "depth == 2"}}]}, run_dir=project.path / "b")
    assert [(row["id"], row["repeated_sources"]) for row in run.rows()] == [("example/tutor-mix", 1)]


def test_a_graph_read_as_an_input_follows_its_review_file(project):
    source = {"path": str(project.write("g.json", graph_of("ab", "bc").encode())), "format": "lineage"}

    def depths():
        run = dataprep.run({"input": source, "steps": [{"filter": {"where": "true"}}]}, run_dir=project.path / "run")
        return {row["id"]: row["depth"] for row in run.rows()}

    assert depths() == {"a": 0, "b": 1, "c": 2}
    project.write("g.review.yaml", "format: 1\nedges:\n- {target: b, source: a, decision: reject}\n")
    assert depths() == {"a": 0, "b": 0, "c": 1}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("lineage.json", '{"format": 2, "later": 1}', "newer dataprep"),
        ("lineage.json", '{"format": 1, "status": "finished"}', "not a lineage graph"),
        ("lineage.json", "[1, 2", "not a lineage graph"),
        ("lineage.review.yaml", "format: 2\nedges: {}", "newer dataprep"),
        ("edges.jsonl", '{"source": "a", "target": "b", "confidence": 7}', "edges.jsonl:1"),
    ],
)
def test_bad_files_are_named_and_nothing_is_overwritten(project, name, content, message):
    project.write("edges.jsonl", [{"source": "a", "target": "b"}])
    project.write(name, content)
    assert message in project.dataprep("lineage", "add", "edges.jsonl", code=1 if "jsonl" in name else 2).stderr
    assert (project.path / name).read_text() == content
    assert (project.path / "lineage.json").exists() == (name == "lineage.json")


def test_graph_and_review_of_format_1_open_whole(project, specs, show):
    shutil.copytree(STORED / "1", project.path, dirs_exist_ok=True)
    stored = json.loads((STORED / "1/lineage.json").read_text())
    graph = store.open_graph(project.path / "lineage.json")
    assert json.loads(graph.encode())["datasets"] == stored["datasets"] | {"example/notes": {"id": "example/notes"}}
    assert json.loads(graph.encode())["overlaps"] == stored["overlaps"]
    statuses = {(edge.source, edge.target): edge.status for edge in graph.edges}
    assert len(statuses) == len(stored["edges"]) + 1
    assert statuses["example/python-drills", "example/quiz-pack"] == "accepted"
    assert statuses["example/notes", "example/quiz-pack"] == "accepted"
    # The stored sketches still find a copy of rows that are not at hand.
    project.dataprep("lineage", "scan", f"new/copy={specs}/lineage/rows/travel-sums.jsonl")
    assert [(edge["source"], edge["target"]) for edge in show()["proposed"]] == [("example/travel-sums", "new/copy")]
