"""A mistake is reported with its place in the spec, before any model is called."""

import json

import jsonschema
import pytest


def test_every_mistake_is_reported_at_once_and_nothing_is_sent(project, server):
    project.write("questions.jsonl", [{"id": 1, "question": "Why?", "answer": "So."}])
    spec = f"""\
models:
  default: {{model: m, base_url: "{server.url}"}}
  paid: {{model: m, base_url: "{server.url}", api_key_env: NO_SUCH_KEY}}
input: questions.jsonl
steps:
  - generate: {{id: solve, prompt: "Solve: {{{{ qestion }}}}"}}
  - generate: {{prompt: Again, output: answer, model: paid}}
  - filter: {{where: "respons | length < 9"}}
  - sample: {{rwos: 3}}
  - filtre: {{where: "true"}}
outptu: out.jsonl
"""
    errors = project.run(spec, code=2).stderr
    assert "spec.yaml:6:35: step `solve` reads `qestion`, which no earlier step or input provides." in errors
    assert "Did you mean `question`? Available: id, question, answer." in errors
    assert "spec.yaml:3:" in errors and "NO_SUCH_KEY" in errors
    assert "spec.yaml:7:39: step `generate` writes `answer`" in errors
    assert "spec.yaml:8:21: step `filter` reads `respons`" in errors
    assert "spec.yaml:9:14: step `sample` has no option `rwos`.\n  Did you mean `rows`?" in errors
    assert "spec.yaml:10:5: there is no operator `filtre`.\n  Did you mean `filter`?" in errors
    assert "spec.yaml:11:1: the spec has no key `outptu`" in errors
    assert server.requests == []
    report = json.loads(project.dataprep("validate", "spec.yaml", "--json", code=2).stdout)
    assert [error["line"] for error in report["errors"]] == [3, 6, 7, 8, 9, 10, 11]


LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("input: gone.jsonl\n", "spec.yaml:1:8: `input` is wrong"),
        ("input: in.jsonl\noutput: in.jsonl\n", "would replace an input"),
        ("input: in.jsonl\noutput: nope://bucket/o.jsonl\n", "Protocol not known: nope"),
        ("input: in.jsonl\noutput: out.xyz\n", "cannot tell how to write it"),
        ("input: in.jsonl\ninput: in.jsonl\n", "spec.yaml:2:1: `input` is given twice"),
        ("input: in.jsonl\nsteps:\n  - filter:\n      where: {{ a }}\n", "in quotes"),
        ("input: in.jsonl\nsteps: [{filter: {where: 'a >'}}]\n", "has a wrong `where`"),
        ("input: in.jsonl\nsteps: [{generate: {prompt: x}}]\n", "uses the model `default`, which `models` lacks"),
        ("input: in.jsonl\nsteps: [{explode: {column: 'a.b', output: c}}]\n", "no `a` in the input has that part"),
        ("input: in.jsonl\noutput: {path: o.jsonl, export: trl}\n", "there is no conversation to export"),
        ("input: in.jsonl\nsteps: [{include: spec.yaml}]\n", "includes itself"),
        ("models: {default: {model: m, api_key: sk-1}}\n", "never the key"),
        ("steps: !!python/object/apply:os.getpid []\n", "not valid YAML"),
        (LAUGHS, "with its aliases expanded"),
        ("a: &a [*a]\n", "nest at most"),
        ("[" * 3000, "nest at most"),
        ("# " + "x" * 300_000, "at most 256 KiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_spec_is_refused_with_its_cause(project, spec, message):
    project.write("in.jsonl", [{"a": 1}])
    assert message in project.run(spec, code=2).stderr


def test_a_column_that_appears_late_is_not_called_missing(project):
    project.write("in.jsonl", [{"text": "x" * 1000}] * 1500 + [{"text": "", "late": 1}])
    project.run({"input": "in.jsonl", "steps": [{"filter": {"where": "late", "when": "not text"}}]})
    assert project.summary["written"] == 1501


def test_paths_start_from_the_spec_and_flags_from_the_working_directory(project):
    project.write("specs/in.jsonl", [{"n": 1}, {"n": 2}])
    project.write("specs/parts/more.yaml", {"steps": [{"compute": {"columns": {"m": "n * 2"}}}]})
    project.write("in.jsonl", [{"n": 5}, {"n": 7}])
    steps = [{"include": "parts/more.yaml"}, {"filter": {"id": "big", "where": "m > 2"}}]
    project.write("specs/a.yaml", {"input": "in.jsonl", "steps": steps, "output": "out.jsonl"})
    project.dataprep("run", "specs/a.yaml")
    assert project.read("specs/out.jsonl") == [{"n": 2, "m": 4}]
    project.dataprep(
        "run", "specs/a.yaml", "--input", "in.jsonl", "--output", "o.jsonl", "--set", "steps.big.where=n > 6"
    )
    assert project.read("o.jsonl") == [{"n": 7, "m": 14}]
    assert (project.path / "runs/a/report.html").exists()


def test_the_schema_accepts_every_ready_spec_and_refuses_a_misspelt_option(project, specs):
    from ruamel.yaml import YAML

    validator = jsonschema.Draft202012Validator(json.loads(project.dataprep("schema").stdout))
    for path in specs.rglob("*.yaml"):
        spec = YAML(typ="safe").load(path)
        if "steps" in spec:
            assert [error.message for error in validator.iter_errors(spec)] == [], path
    assert not validator.is_valid({"steps": [{"filter": {"wher": "x"}}]})


@pytest.mark.parametrize(
    ("where", "hint"),
    [
        ("score == 10", "`score | float`"),
        ("score in [9, 10]", "`score | float`"),
        ("not ok", "`ok | lower == 'true'`"),
        ("ok == true", "`ok | lower == 'true'`"),
        ("len(q) > 0", "`text | length`"),
    ],
)
def test_text_from_a_spreadsheet_is_never_taken_for_a_number_or_a_truth_value(project, where, hint):
    project.write("in.csv", "q,score,ok\na,10,FALSE\nb,9,TRUE\n")
    assert hint in project.run({"input": "in.csv", "steps": [{"filter": {"where": where}}]}, code=2).stderr
