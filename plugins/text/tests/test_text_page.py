import gzip


def record(html):
    body = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{html}".encode()
    head = "WARC/1.0\r\nWARC-Type: response\r\nContent-Type: application/http; msgtype=response\r\n"
    return gzip.compress(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body + b"\r\n\r\n")


def test_the_page(page, project, saved):
    text = page("plugins/text/README.md")
    text.commands()
    tides, bread, tea = (row["text"] for row in project.read("out/pretrain-filter.jsonl"))

    pages = [row["html"] for row in project.read("pretrain-filter-pages.jsonl")]
    project.write("crawl/a.warc.gz", b"".join(map(record, pages)))
    project.write("gsm8k_test.jsonl", project.read("example-benchmark.jsonl"))
    text.spec()
    kept = project.read("out/pages.jsonl")
    assert [(row["language"], row["text"][:20]) for row in kept] == [
        ("en", tides[:20]),
        ("en", bread[:20]),
        ("zh", tea[:20]),
    ]
    assert "[EMAIL]" in kept[1]["text"]
    assert {"duplicate", "contaminated"} < {reject["reason"] for reject in project.rejects}

    # A folder is preferred to a name on the Hub, so these stand in for the two checkpoints.
    rate = saved(project.path / "HuggingFaceFW/fineweb-edu-classifier", "bert")
    saved(project.path / "openai-community/gpt2", "gpt2")
    texts = [f"{first} {second}" for first in "abcdefgh" for second in "abcdefgh"]
    project.write("in.jsonl", [{"text": each} for each in texts])
    text.spec(around="{}input: in.jsonl\noutput: out.jsonl")
    good = [each for each in texts if rate(f"[CLS] {each} [SEP]").logits.item() >= 2.5]
    assert 0 < project.summary["steps"][0]["out"] == len(good) < len(texts)
    assert max(row["perplexity"] for row in project.read("out.jsonl")) < 300
