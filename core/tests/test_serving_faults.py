"""What the command does when a server misbehaves."""

import asyncio
import base64
import itertools
import resource
import socket
import time
from collections import Counter

import pytest

from dataprep import RawReply
from dataprep.testing import ChatServer, HttpReply

SCORE = {"type": "object", "properties": {"score": {"type": "integer"}}, "required": ["score"]}
KEY = "sk-test/0123456789abcdefghij"


def spec_for(project, model, rows=20, **step):
    project.write("in.jsonl", [{"n": n} for n in range(rows)])
    steps = [{"generate": {"prompt": "{{ n }}"} | step}]
    return {"models": {"default": model}, "input": "in.jsonl", "steps": steps, "output": "out.jsonl"}


def error(status, message="no", **fields):
    return HttpReply(status, {"error": {"message": message} | fields})


def prompts(server):
    return Counter(request["messages"][-1]["content"] for request in server.requests)


@pytest.fixture
def closed_url():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


def test_400_fails_its_row_alone(project, server):
    server.reply = lambda prompt: error(400, "context too long") if prompt == "2" else f"r{prompt}"
    project.run(spec_for(project, server.model()))
    assert project.read("out.jsonl") == [{"n": n, "response": f"r{n}"} for n in range(20) if n != 2]
    (reject,) = project.rejects
    assert (reject["status"], reject["source"]) == ("failed", "in.jsonl:3")
    assert "context too long" in reject["reason"]
    assert len(server.requests) == 20


@pytest.mark.parametrize(
    ("answer", "shown"), [("Sure, five!", "Sure, five!"), (HttpReply(200, "<h1>Log in</h1>"), "Log in")]
)
def test_never_json_exits_1_with_a_sample_and_keeps_the_earlier_output(project, server, answer, shown):
    server.reply = lambda prompt: answer
    project.write("out.jsonl", [{"earlier": True}])
    stderr = project.run(spec_for(project, server.model(retries=1), schema=SCORE), code=1).stderr
    assert shown in stderr
    assert "not the JSON" in stderr
    assert project.read("out.jsonl") == [{"earlier": True}]


def test_429_for_ever_shows_waiting_then_stops_and_resumes(project, server):
    server.reply = lambda prompt: error(429, "slow down")
    spec = spec_for(project, server.model(patience=3))
    stderr = project.run(spec, code=3).stderr
    assert "Waiting for model `default`: HTTP 429" in stderr
    assert (project.summary["status"], project.rejects) == ("stopped", [])
    assert len(server.requests) < 80
    server.reply = str
    project.run(spec)
    assert len(project.read("out.jsonl")) == 20


@pytest.mark.parametrize(
    "answer",
    [
        error(429, type="insufficient_quota"),
        HttpReply(429, [{"error": {"code": "project_spend_limit_exceeded"}}]),
        HttpReply(429, "", {"Retry-After": "3600"}),
        error(401),
        error(402),
        HttpReply(404, "Not Found"),
    ],
)
def test_what_no_retry_can_mend_stops_at_once(project, server, answer):
    server.reply = lambda prompt: answer
    assert f"HTTP {answer.status}" in project.run(spec_for(project, server.model(concurrency=2)), code=3).stderr
    assert len(server.requests) <= 2
    assert project.rejects == []


def test_instant_failures_do_not_abort_a_slow_run(project, server):
    async def reply(prompt):
        return error(400) if int(prompt) < 6 else await asyncio.sleep(0.5, prompt)

    server.reply = reply
    project.run(spec_for(project, server.model(), rows=100))
    assert len(project.read("out.jsonl")) == 94


def test_a_truncated_reply_fails_is_counted_and_is_asked_again_only_at_a_higher_limit(project, server):
    cut = RawReply('{"score": 5', finish="length", input_tokens=1, output_tokens=8)
    server.reply = lambda prompt: cut if prompt in "01" else {"score": 5}
    spec = spec_for(project, server.model(max_tokens=8), rows=4, schema=SCORE) | {"max_failed": 0.5}
    project.run(spec)
    assert [reject["reason"].partition(":")[0] for reject in project.rejects] == ["truncated"] * 2
    assert project.summary["models"]["default"]["output_tokens"] == 8 + 8 + 1 + 1
    project.run(spec)
    assert len(server.requests) == 4
    server.reply = lambda prompt: {"score": 5}
    project.run(spec, "--set", "models.default.max_tokens=16")
    assert (len(server.requests), len(project.read("out.jsonl"))) == (6, 4)


def test_reasoning_in_every_form_is_split_from_the_answer(project, server):
    def message(**fields):
        return HttpReply(200, {"choices": [{"message": fields, "finish_reason": "stop"}]})

    thought, answer = '{"score":1}', '{"score":5,"code":"```py\\nx\\n```"}'
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": thought}]}, {"type": "text", "text": answer}]
    forms = [
        f"<think>{thought}</think>{answer}",
        f"<think>{thought}</think>\n```json\n{answer}\n```",
        f"{thought}</think>{answer}",
        message(content=answer, reasoning=thought),
        message(content=answer, reasoning_content=thought),
        message(content=f"<think>{thought}</think>{answer}", reasoning=thought),
        message(content=parts),
        '{"score":5,"code":"</think>"}',
    ]
    server.reply = lambda prompt: forms[int(prompt)]
    project.run(spec_for(project, server.model(), rows=len(forms), schema=SCORE, reasoning="why"))
    assert [(row["response"], row["why"]) for row in project.read("out.jsonl")] == [
        *[({"score": 5, "code": "```py\nx\n```"}, thought)] * 7,
        ({"score": 5, "code": "</think>"}, None),
    ]


def test_a_judge_that_says_this_is_not_true_is_no_yes(project, server):
    server.reply = lambda prompt: "This is not true"
    rubric = {"right": {"question": "Is it right?", "scale": "yes_no", "require": True}}
    steps = [{"judge": {"text": "{{ n }}", "rubric": rubric}}]
    project.run(spec_for(project, server.model(), rows=1) | {"steps": steps, "max_failed": 1})
    assert project.read("out.jsonl") == []
    assert project.rejects[0]["status"] == "failed"


def test_failed_replies_are_named_kept_and_asked_again_once_pruned(project, server):
    bad = [RawReply(refusal="I cannot"), RawReply("x", finish="content_filter"), RawReply(None), "no json"]
    server.reply = lambda prompt: bad[int(prompt)] if int(prompt) < 4 else {"score": 1}
    spec = spec_for(project, server.model(), rows=6, schema=SCORE) | {"max_failed": 1}
    project.run(spec)
    kinds = [reject["reason"].partition(":")[0] for reject in project.rejects]
    assert kinds == ["refused", "unfinished", "empty_reply", "schema_miss"]
    server.reply = lambda prompt: {"score": 1}
    server.requests.clear()
    project.run(spec)
    assert not server.requests
    project.dataprep("cache", "prune", "--failed")
    project.run(spec)
    assert (sorted(prompts(server)), len(project.read("out.jsonl"))) == (["0", "1", "2", "3"], 6)


def test_an_unreachable_server_stops_the_run_and_fails_no_row(project, closed_url):
    model = {"model": "test", "base_url": closed_url, "retries": 2}
    assert "cannot connect" in project.run(spec_for(project, model, rows=200), code=3).stderr
    assert project.rejects == []


@pytest.mark.parametrize(("bad", "concurrency"), [([19], 1), ([19], 64), ([0], 1), ([18, 19], 64)])
def test_rows_that_always_get_500_fail_alone_on_every_run(project, server, bad, concurrency):
    server.reply = lambda prompt: error(500, "boom") if int(prompt) in bad else prompt
    spec = spec_for(project, server.model(retries=2, concurrency=concurrency))
    for _ in range(2):
        project.run(spec)
        assert [reject["row"]["n"] for reject in project.rejects] == bad
        assert "boom" in project.rejects[0]["reason"]


def test_a_row_that_alone_gets_429_does_not_stop_the_run_for_ever(project, server):
    server.reply = lambda prompt: error(429) if prompt == "7" else prompt
    project.run(spec_for(project, server.model(patience=1)))
    assert [reject["row"] for reject in project.rejects] == [{"n": 7}]


def test_a_row_that_fails_fast_waits_for_the_slow_answers_before_judging_the_server(project, server):
    async def reply(prompt):
        return HttpReply(0) if prompt == "0" else await asyncio.sleep(1.5, prompt)

    server.reply = reply
    project.run(spec_for(project, server.model(retries=1)))
    assert len(project.read("out.jsonl")) == 19


def test_a_server_that_breaks_midway_stops_the_run(project, server):
    server.reply = lambda prompt: prompt if len(server.requests) <= 95 else error(500)
    spec = spec_for(project, server.model(retries=2), rows=100)
    project.run(spec, code=3)
    assert (project.rejects, len(project.read("run/output/partial.jsonl"))) == ([], 95)
    server.reply = str
    project.run(spec)
    assert project.summary["models"]["default"]["requests"] == 5


@pytest.mark.parametrize(
    "answer",
    [
        error(500, type="exceed_context_size_error"),
        error(429, "Request too large for gpt-4o on tokens per min"),
        HttpReply(503, "", {"x-should-retry": "false"}),
        HttpReply(200, {"error": {"code": 400, "message": "moderated"}}),
    ],
)
def test_errors_that_look_passing_but_are_not_fail_the_row_at_once(project, server, answer):
    server.reply = lambda prompt: answer if prompt == "0" else prompt
    project.run(spec_for(project, server.model()))
    assert (len(project.rejects), len(server.requests)) == (1, 20)


def test_passing_faults_are_retried_after_the_wait_asked_for(project, server):
    faults = [
        HttpReply(429, "", {"Retry-After": "0.7"}),
        HttpReply(503, "", {"retry-after-ms": "700"}),
        HttpReply(400, "", {"x-should-retry": "true"}),
        *(HttpReply(status, "<html>") for status in (0, 200, 408, 409, 502)),
        HttpReply(200, {"choices": []}),
        None,
    ]
    arrivals = {}

    async def reply(prompt):
        arrivals.setdefault(prompt, []).append(time.monotonic())
        return prompt if arrivals[prompt][1:] else faults[int(prompt)] or await asyncio.sleep(60)

    server.reply = reply
    project.run(spec_for(project, server.model(timeout=3), rows=len(faults)))
    assert [row["response"] for row in project.read("out.jsonl")] == list("0123456789")
    assert all(arrivals[prompt][1] - arrivals[prompt][0] >= 0.7 for prompt in "01")


def test_concurrency_backs_off_to_what_the_server_takes_and_grows_back(project, server):
    busy, seen, refused = 0, [], 0

    async def reply(prompt):
        nonlocal busy, refused
        if busy >= 4 and len(seen) < 200:
            refused += 1
            return error(429)
        seen.append(busy := busy + 1)
        await asyncio.sleep(0.02 if len(seen) < 500 else 0.3)
        busy -= 1
        return prompt

    server.reply = reply
    project.run(spec_for(project, server.model(concurrency=32), rows=600))
    assert len(project.read("out.jsonl")) == 600
    assert refused <= 32 + 200 / 8 + 4
    assert max(seen[200:240]) < 16 < max(seen) <= 32


@pytest.mark.parametrize("limit", [{"requests_per_minute": 600}, {"tokens_per_minute": 60_000, "max_tokens": 90}])
def test_limits_per_minute_are_spread_evenly(project, server, limit):
    arrivals = []

    def reply(prompt):
        arrivals.append(time.monotonic())
        return RawReply(prompt, input_tokens=10, output_tokens=90)

    server.reply = reply
    project.run(spec_for(project, server.model(**limit), rows=31))
    assert arrivals[-1] - arrivals[0] > 2
    assert max(sum(0 <= later - first < 1 for later in arrivals) for first in arrivals) < 20


def test_a_request_above_the_token_limit_still_goes(project, server):
    project.run(spec_for(project, server.model(tokens_per_minute=1000, max_tokens=100_000), rows=3), timeout=60)


def test_replicas_share_the_load_and_cover_for_each_other(project, server, closed_url):
    async def reply(prompt):
        return await asyncio.sleep(0.01, prompt)

    server.reply = reply
    with ChatServer(reply) as second, ChatServer(lambda prompt: error(500)) as broken:
        urls = [closed_url, server.url, broken.url, second.url]
        project.run(spec_for(project, server.model(base_url=urls, concurrency=8), rows=200))
    assert len(project.read("out.jsonl")) == len(server.requests) + len(second.requests) == 200
    assert min(len(server.requests), len(second.requests)) > 40 > len(broken.requests)


@pytest.mark.parametrize("status", [400, 500, None])
def test_the_schema_is_described_where_a_server_refuses_or_ignores_it(project, server, status):
    def reply(prompt):
        request = server.requests[-1]
        if status and "response_format" in request:
            return error(status, "response_format of type json_schema is not available")
        return {"score": 3} if '"required":["score"]' in request["messages"][0]["content"] else "Three."

    server.reply = reply
    project.run(spec_for(project, server.model(concurrency=1), schema=SCORE))
    assert [row["response"] for row in project.read("out.jsonl")] == [{"score": 3}] * 20
    assert len(server.requests) <= 22


def test_an_error_that_only_mentions_a_schema_does_not_end_its_enforcement(project, server):
    server.reply = lambda prompt: error(400, "too long: 'Given this schema...'") if prompt == "0" else {"score": 1}
    project.run(spec_for(project, server.model(concurrency=1), schema=SCORE))
    assert all("response_format" in body for body in server.requests if body["messages"][-1]["content"] != "0")


def test_only_what_was_set_is_sent_in_the_form_the_server_takes(project, server):
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    server.reply = lambda prompt: refusal if "max_tokens" in server.requests[-1] else {"score": 1}
    closed = SCORE | {"additionalProperties": False}
    project.run(spec_for(project, server.model(max_tokens=9, extra_body={"top_k": 2}), rows=1, schema=closed))
    assert server.requests[-1] == {
        "model": "test",
        "messages": [{"role": "user", "content": "0"}],
        "top_k": 2,
        "max_completion_tokens": 9,
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": closed, "strict": True}},
    }


def test_a_model_that_takes_no_temperature_is_asked_without_and_the_run_says_so(project, server):
    refusals = {
        "temperature": "Unsupported value: 'temperature' does not support 0.7 with this model.",
        "top_p": "Unsupported parameter: 'top_p' is not supported with this model.",
    }
    server.reply = lambda prompt: next((error(400, t) for n, t in refusals.items() if n in server.requests[-1]), "ok")
    done = project.run(spec_for(project, server.model(temperature=0.7, top_p=0.9, concurrency=1)))
    assert (project.summary["written"], len(server.requests)) == (20, 22)
    assert "takes no `temperature`" in done.stdout and "takes no `top_p`" in done.stdout


def test_concurrency_is_not_bound_by_the_shells_limit_on_open_files(project, server):
    all_there = asyncio.Event()

    async def reply(prompt):
        if len(server.requests) == 150:
            all_there.set()
        await all_there.wait()
        return "ok"

    def lower():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    server.reply = reply
    project.write("spec.yaml", spec_for(project, server.model(concurrency=150), rows=150))
    run = project.start("run", "spec.yaml", preexec_fn=lower)
    assert "Wrote 150 rows" in run.communicate(timeout=120)[0]


def test_missing_usage_is_unknown(project, server):
    server.reply = RawReply
    done = project.run(spec_for(project, server.model(price={"input": 1, "output": 1})))
    used = project.summary["models"]["default"]
    assert (used["input_tokens"], used["output_tokens"], used["usd"], used["unmetered"]) == (None, None, None, 20)
    assert done.stdout.splitlines()[2].split() == ["generate", "20", "20", "0", "0", "unknown"]


@pytest.mark.parametrize("in_url", [False, True])
def test_an_echoed_secret_is_stored_and_shown_nowhere(project, server, monkeypatch, in_url):
    monkeypatch.setenv("DATAPREP_CACHE_DIR", str(project.path / "cache"))
    monkeypatch.setenv("MY_KEY", KEY + "\n")
    token = base64.b64encode(f"me:{KEY}".encode()).decode()
    with_password = server.url.replace("//", f"//me:{KEY.replace('/', '%2F')}@")
    model = server.model(base_url=with_password) if in_url else server.model(api_key_env="MY_KEY")

    def reply(prompt):
        echo = f"{server.headers[-1]['Authorization']} {KEY}"
        escaped = HttpReply(400, '{"error": "%s"}' % echo.replace("/", "\\/"))  # noqa: UP031
        forms = [echo, RawReply("a", reasoning=echo), RawReply(refusal=echo), escaped, HttpReply(400, "x" * 580 + echo)]
        return forms[int(prompt)] if int(prompt) < 5 else error(401, echo)

    server.reply = reply
    done = project.run(spec_for(project, model | {"concurrency": 1}, rows=6, reasoning="why"), code=3)
    assert server.headers[0]["Authorization"] == (f"Basic {token}" if in_url else f"Bearer {KEY}")
    stored = [path for path in project.path.rglob("*") if path.is_file() and path.name != "spec.yaml"]
    assert len(project.rejects) == 3
    for text in itertools.chain([done.stdout, done.stderr], (path.read_text("latin-1") for path in stored)):
        assert not any(part in text for part in (KEY[:7], KEY[-12:], token[:12]))


def test_a_key_goes_only_to_the_host_it_was_given_for(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    project.run(spec_for(project, server.model(), rows=1))
    assert "Authorization" not in server.headers[0]
    with ChatServer() as other:
        server.reply = lambda prompt: HttpReply(307, "", {"Location": f"{other.url}/chat/completions"})
        stderr = project.run(spec_for(project, server.model(api_key_env="OPENAI_API_KEY"), rows=2), code=3).stderr
    assert other.url in stderr
    assert not other.requests
