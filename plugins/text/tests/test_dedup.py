import random
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from datasketch import MinHash, MinHashLSH
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from dataprep.testing import check_operator
from dataprep.words import words
from dataprep_text.kernels import minhash, ngram_hashes, signatures, word_hashes
from dataprep_text.kernels.folding import folded


def dedup(texts, **options):
    return dataprep.apply({"text.dedup": options}, [{"text": text} for text in texts], max_failed=1)


def duplicates(texts, **options):
    return {reject["source"]: reject["duplicate_of"] for reject in dedup(texts, **options).rejects}


def ngrams(text):
    found = words(text)
    return {tuple(found[start : start + 5]) for start in range(max(1, len(found) - 4))}


def jaccard(first, second):
    return len(first & second) / len(first | second)


def made_up(rng, count):
    return [f"w{rng.randrange(50_000)}" for _ in range(count)]


def edited(rng, text, edits):
    text = list(text)
    for _ in range(edits):
        text[rng.randrange(len(text))] = made_up(rng, 1)[0]
    return text


@pytest.mark.parametrize("method", ["exact", "minhash"])
def test_only_the_second_yes_goes(method):
    rows = [{"text": text} for text in ["yes", "no", "yes", "", "好", "坏", "👍", "👎", "?"]]
    result = check_operator({"text.dedup": {"method": method}}, rows)
    assert [(r["source"], r["duplicate_of"], r["reason"]) for r in result.rejects] == [
        ("rows:3", "rows:1", "duplicate")
    ]


def test_exact_minds_case_and_minhash_does_not():
    texts = ["Hello, World", "hello world", "Hello, World", "ｈｅｌｌｏ  world!"]
    assert duplicates(texts, method="exact") == {"rows:3": "rows:1"}
    assert duplicates(texts) == dict.fromkeys(["rows:2", "rows:3", "rows:4"], "rows:1")


def test_signs_tell_short_questions_apart():
    texts = ["What is 2+3?", "What is 2*3?", "What is 2-3?", "what is 2 + 3", "A well-known fact", "A well known fact"]
    assert duplicates(texts) == {"rows:4": "rows:1", "rows:6": "rows:5"}
    assert not duplicates(["What is C#?", "What is C?", "x != y", "x = y", "a & b", "a | b", "Find 5!", "Find 5."])


def test_rows_that_differ_in_numbers_can_stay():
    story = " ".join(f"word{letter}{other}" for letter in "abcdefgh" for other in "ijklmnop")
    texts = [f"{story} 12 apples", f"{story} 13 apples", f"{story} 12 pears", f"{story} -12 apples"]
    assert len(duplicates(texts)) == 3
    assert duplicates(texts, keep_number_variants=True) == {"rows:3": "rows:1"}


def test_chats_are_compared_by_the_users_turns():
    def chat(question, answer):
        system = {"role": "system", "content": " ".join(made_up(random.Random(0), 300))}
        return [system, {"role": "user", "content": question}, {"role": "assistant", "content": answer}]

    chats = [
        chat("Why is the sky blue?", "Light."),
        chat("Who wrote Emma?", "Light."),
        chat("Who wrote Emma?", "Austen."),
    ]
    assert duplicates(chats) == {"rows:3": "rows:2"}
    assert duplicates(chats, roles=["user", "assistant"]) == {}
    assert duplicates([[{"role": "assistant", "content": text}] for text in ("one", "two")]) == {}


def test_a_value_that_is_not_text_fails_alone():
    result = dedup(["a", None, 7, "a"])
    assert [(r["source"], r["status"]) for r in result.rejects] == [
        ("rows:2", "failed"),
        ("rows:3", "failed"),
        ("rows:4", "dropped"),
    ]


@pytest.mark.parametrize("threshold", [0.5, 0.7, 0.9])
def test_drops_are_those_of_true_jaccard(threshold):
    rng = random.Random(1)
    families = [made_up(rng, 150) for _ in range(60)]
    texts = [" ".join(edited(rng, family, rng.randrange(9))) for _ in range(8) for family in families]
    sets, kept, expected = list(map(ngrams, texts)), [], set()
    for number, own in enumerate(sets):
        if any(jaccard(own, sets[other]) >= threshold for other in kept if (number - other) % 60 == 0):
            expected.add(number)
        else:
            kept.append(number)
    rejects = dedup(texts, threshold=threshold).rejects
    found = {int(r["source"][5:]) - 1: (int(r["duplicate_of"][5:]) - 1, r["similarity"]) for r in rejects}
    assert len(expected ^ set(found)) <= 0.02 * len(expected) and expected
    for number, (original, similarity) in found.items():
        assert original < number and original not in found
        assert threshold <= similarity == pytest.approx(jaccard(sets[number], sets[original]), abs=1e-4)


def test_copies_are_found_among_rows_of_one_template():
    rng = random.Random(2)
    template = made_up(rng, 120)
    rows = [template + made_up(rng, 40) for _ in range(3000)]
    copies = [edited(rng, row, 2) for row in rows[:200]]
    found = duplicates([" ".join(row) for row in rows + copies])
    assert found == {f"rows:{3001 + number}": f"rows:{1 + number}" for number in range(200)}


def test_a_huge_row_and_many_copies(project):
    huge = " ".join(f"w{number}" for number in range(200_000))
    rows = [{"text": huge}, {"text": huge + " more"}] + [{"text": "one and the same row of text"}] * 100_000
    project.write("in.jsonl", rows)
    project.run({"input": "in.jsonl", "steps": [{"text.dedup": {}}], "output": "out.jsonl"}, timeout=200)
    assert project.read("out.jsonl") == [rows[0], rows[2]]
    assert {reject["duplicate_of"] for reject in project.rejects} == {"in.jsonl:1", "in.jsonl:3"}


@pytest.mark.parametrize("method", ["exact", "minhash"])
def test_against_an_existing_dataset(project, method):
    old = project.write("old.jsonl", [{"q": "first"}, {"q": "second"}, {"q": "second"}])
    found = duplicates(["new", "first", "new", "first"], method=method, against=str(old), against_column="q")
    assert found == {"rows:2": "old.jsonl:1", "rows:3": "rows:1", "rows:4": "old.jsonl:1"}
    with pytest.raises(dataprep.SpecError, match="has no `text`"):
        dedup(["new"], against=str(old))


@given(st.lists(st.text(max_size=30) | st.text("aA éÉ́ß你好กิ-1", max_size=12), max_size=6))
def test_hashes_are_of_the_cores_words(texts):
    hashes, seen = word_hashes(texts), {}
    for number, text in enumerate(texts):
        for word, value in zip(words(text), hashes.of(number).tolist(), strict=True):
            assert seen.setdefault(word, value) == value
    assert len(set(seen.values())) == len(seen)


@given(st.lists(st.text(max_size=8) | st.text("eEİßΣ…ﷺǅ\u0301\u0323\u0345ㄱㅏ가\u11a8ｶﾞ\u0958ୋ<\u0338", max_size=8)))
def test_folding_is_nfkc_and_casefold(texts):
    codes, bounds, _ = folded(texts)
    found = ["".join(map(chr, codes[start:end])) for start, end in pairwise(bounds)]
    assert found == [unicodedata.normalize("NFKC", text).casefold() for text in texts]


def test_signatures_estimate_as_well_as_datasketch():
    rng, ours, theirs = random.Random(3), [], []
    for _ in range(150):
        first = made_up(rng, 100)
        texts = [" ".join(first), " ".join(edited(rng, first, rng.randrange(1, 10)))]
        truth = jaccard(*map(ngrams, texts))
        ours.append(np.equal(*signatures(ngram_hashes(word_hashes(texts), 5))).mean() - truth)
        a, b = MinHash.bulk([[" ".join(gram).encode() for gram in ngrams(text)] for text in texts], num_perm=128)
        theirs.append(a.jaccard(b) - truth)
    assert abs(np.mean(ours)) < 0.01 and np.std(ours) < 1.25 * np.std(theirs)


@pytest.mark.parametrize("threshold", [0.7, 0.8, 0.95])
def test_bands_are_datasketchs_choice(threshold):
    index = MinHashLSH(threshold, 128, weights=minhash.ERROR_WEIGHTS)
    assert minhash.banding(threshold, 128) == (index.b, index.r)


def test_any_threshold_and_signature_length():
    assert duplicates(["a b", "c", "a b"], threshold=1, permutations=64) == {"rows:3": "rows:1"}
