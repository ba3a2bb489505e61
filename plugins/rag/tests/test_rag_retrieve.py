import json
import random

import bm25s
import numpy as np
import pytest

from benchmarks.rag.recall import load, recall
from dataprep import SpecError, apply, cache_folder
from dataprep.testing import check_operator, scripted
from dataprep.testing.scripted import word_vector

PASSAGES = [
    {"title": "Otter", "text": "They swim in rivers and eat fish.", "id": "007"},
    {"title": "Heron", "text": "It wades in rivers."},
    {"title": "Pál Gábor", "text": "A director."},
    {"text": "北京是中华人民共和国的首都。"},
    {"text": "京都是日本的古都，北部多山。"},
    {"text": "서울은 대한민국의 수도이다."},
    {"text": "부산에는 큰 항구가 있다."},
]


@pytest.fixture
def corpus(project):
    return str(project.write("corpus.jsonl", PASSAGES))


def found(queries, models=None, **options):
    rows = [{"question": query} for query in queries]
    return [row["passages"] for row in apply({"rag.retrieve": options}, rows, models=models, workers=1).rows]


def test_bm25_matches_titles_stems_accents_chinese_and_korean(corpus):
    queries = ["swimming otters", "pal gabor", "北京在哪里", "서울의 인구", "항구는 어디에"]
    assert found(queries, corpus=corpus, k=1) == [[PASSAGES[at]] for at in (0, 2, 3, 5, 6)]


def test_bm25_gives_no_passage_that_shares_nothing(corpus):
    assert found(["rivers", "zebra", ""], corpus=corpus, k=50) == [[PASSAGES[1], PASSAGES[0]], [], []]
    check_operator({"rag.retrieve": {"corpus": corpus, "scores": "scores"}}, [{"question": "rivers"}])


def test_bm25_scores_equal_those_of_bm25s(project):
    rng = random.Random(0)
    texts = [[f"w{int(rng.paretovariate(0.5))}" for _ in range(rng.randint(3, 30))] for _ in range(5000)]
    corpus = project.write("corpus.jsonl", [{"text": " ".join(text)} for text in texts])
    reference = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    reference.index(texts, show_progress=False)
    step = {"rag.retrieve": {"corpus": str(corpus), "k": 10, "scores": "scores"}}
    for query, row in zip(texts, apply(step, [{"question": " ".join(text)} for text in texts[:30]]).rows, strict=False):
        assert row["scores"] == pytest.approx(np.sort(reference.get_scores(query))[:-11:-1], abs=1e-3)


def test_the_index_is_built_once_and_again_when_the_corpus_changes(project, corpus):
    def indexes():
        return {path: path.stat().st_mtime_ns for path in cache_folder().rglob("weights.npy")}

    found(["rivers"], corpus=corpus)
    first = indexes()
    found(["fish"], corpus=corpus, k=2)
    assert indexes() == first and len(first) == 1
    project.write("corpus.jsonl", [{"text": "Zebras."}])
    assert found(["zebra"], corpus=corpus) == [[{"text": "Zebras."}]]


@pytest.mark.parametrize("method", ["dense", "hybrid"])
def test_e5_gets_its_prefixes_and_passages_are_embedded_once(corpus, method):
    seen = []
    models = {
        "embedder": scripted(vector=lambda text: seen.append(text) or word_vector(text), model="intfloat/e5-base-v2")
    }
    assert found(["it wades"], models, corpus=corpus, method=method, k=1) == [[PASSAGES[1]]]
    assert len(found(["fish"], models, corpus=corpus, method=method, k=99)[0]) == len(PASSAGES)
    assert "passage: Heron\nIt wades in rivers." in seen
    assert seen[len(PASSAGES) :] == ["query: it wades", "query: fish"]


def test_evaluation_documents_are_never_retrieved(project, corpus):
    texts = str(project.write("test.jsonl", [{"context": "IT  wades in rivers"}]))
    titles = str(project.write("titles.jsonl", [{"title": ["Otter"]}]))
    assert found(["rivers"], corpus=corpus, exclude={"path": texts, "column": "context"}) == [[PASSAGES[0]]]
    assert found(
        ["rivers"], corpus=str(project.write("two.jsonl", PASSAGES[:2])), exclude=titles, exclude_by="title"
    ) == [[PASSAGES[1]]]


def test_a_bad_corpus_is_named(project):
    with pytest.raises(SpecError, match=r"corpus\.jsonl:1: the row has no `text`"):
        found(["a"], corpus=str(project.write("corpus.jsonl", [{"body": "a"}])))
    project.write("corpus.jsonl", [{"text": "a"}, {"text": None}])
    project.write("q.jsonl", [{"question": "a"}])
    done = project.run({"input": "q.jsonl", "steps": [{"rag.retrieve": {"corpus": "corpus.jsonl"}}]}, code=1)
    assert "corpus.jsonl:2" in done.stderr


def test_bm25_recall_on_hotpotqa(project, data):
    passages, questions = load(data, "hotpotqa")
    project.write("corpus.json", json.dumps(passages))
    project.write("q.jsonl", questions)
    project.run({"input": "q.jsonl", "steps": [{"rag.retrieve": {"corpus": "corpus.json"}}], "output": "out.jsonl"})
    assert recall(project.read("out.jsonl")) >= 0.77


@pytest.mark.real_model
def test_the_default_embedder_finds_a_paraphrase(corpus):
    assert found(["a person who makes movies"], corpus=corpus, method="dense", k=1) == [[PASSAGES[2]]]
