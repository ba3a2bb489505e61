from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from dataprep.testing import check_operator
from dataprep_text.cleaning.clean import StepName
from dataprep_text.cleaning.steps import STEPS

CODE = "```python\nx  = a[1]  # <b>see</b> https://a.org 😀\n\n\n\nhome\n```"


def rewritten(step, texts):
    return [row["text"] for row in dataprep.apply(step, [{"text": text} for text in texts]).rows]


@pytest.mark.parametrize(
    ("step", "text", "expected"),
    [
        ("unicode", "\ufeffso\xadft\nnaÃ¯ve\nРџСЂРёРІРµС‚", "soft\nnaïve\nПривет"),
        ("unicode", "“x²”，Ａ می\u200cخواهم NÃO É «été»", None),
        ("markup", "if a<b and c>d: print(x<y)", None),
        ("markup", "a<br/>b <!-- note -->&#233; ?a=1&copy=2", "a\nb é ?a=1&copy=2"),
        ("markup", "Use `<div>` here", None),
        ("urls", "见https://a.cn/x?y=1，然后", "见，然后"),
        ("urls", "(see http://a.org/x)", "(see )"),
        ("emoji", "1️⃣ ok👍🏽 → ™", " ok → ™"),
        ("citations", "items[0], pi is 3.14[2] and list [1, 2], as in f(a,[1,2]).", None),
        (
            "boilerplate",
            "This site uses cookies.\nBake the cookies.\n| Home | About |",
            "Bake the cookies.\n| Home | About |",
        ),
        ("whitespace", "def f():\n\treturn  1  \n", "def f():\n\treturn 1"),
    ],
)
def test_a_step_takes_what_it_names_and_no_more(step, text, expected):
    assert STEPS[step](text) == (text if expected is None else expected)


def test_code_blocks_are_left_alone():
    steps = ["markup", "urls", "emoji", "citations", "boilerplate", "whitespace"]
    assert rewritten({"text.clean": {"steps": steps}}, [f"<i>Run</i>  it:\n{CODE}\nHome"]) == [f"Run it:\n{CODE}"]


def test_chats_are_cleaned_and_emptied_rows_dropped():
    rows = [{"text": [{"from": "human", "value": "a  b", "id": "x  y"}]}, {"text": "<p></p>"}]
    result = check_operator({"text.clean": {"steps": ["whitespace", "markup"]}}, rows)
    assert result.rows == [{"text": [{"from": "human", "value": "a b", "id": "x  y"}]}]
    assert result.rejects[0]["reason"] == "nothing_left" and tuple(STEPS) == get_args(StepName)


@given(st.text("a `\n\r\xa0\ufdd0\ufdd10", max_size=30))
def test_whitespace_changes_nothing_else(text):
    assert "".join(STEPS["whitespace"](text).split()) == "".join(text.split())


def test_long_runs_of_one_sign_take_no_quadratic_time(project):
    units = [
        "<",
        "<a ",
        "<!--",
        "<script>",
        "[",
        "[a](http://",
        "`",
        "```\n",
        " ",
        "a@",
        "1 ",
        "sk-",
        "://a:",
        "eyJ-",
        "key=",
        ".",
    ]
    project.write("in.jsonl", [{"text": f"é{unit * 100_000}"} for unit in units])
    kept = [name for name in STEPS if name != "fragments"]
    steps = [{"text.redact": {}}, {"text.quality": {"rules": "c4", "mark": "ok"}}, {"text.clean": {"steps": kept}}]
    project.run({"input": "in.jsonl", "steps": steps}, timeout=200)
    assert [step["out"] for step in project.summary["steps"]] == [len(units)] * 3


# Keys are put together here, so that secret scanners find none in this file.
PRIVATE = [
    ("Write to josé.k+x@mail.example.co.uk.", "Write to [EMAIL]."),
    ("邮箱li@example.cn，手机13812345678。", "邮箱[EMAIL]，手机[PHONE]。"),
    ("Call (415) 555-0132, 415-555-0132 or +44 20 7946 0958.", "Call [PHONE], [PHONE] or [PHONE]."),
    ("(415)\xa0555\u20110132, ０３-１２３４-５６７８, 06 12 34 56 78", "[PHONE], [PHONE], [PHONE]"),
    (r'{"body": "Hi,\nbo@example.org\n415-555-0132"}', r'{"body": "Hi,\n[EMAIL]\n[PHONE]"}'),
    (r'["\u662fjos\u00e9@example.org"]', r'["\u662f[EMAIL]"]'),
    ('{"phone_number": "4155550132", "fax": 4155550133}', '{"phone_number": "[PHONE]", "fax": "[PHONE]"}'),
    ("DB_PASSWORD=abc123$xyz&more ?token=abc123&page=2", "DB_PASSWORD=[SECRET] ?token=[SECRET]&page=2"),
    ("Seoul office: 02-312-3456", "Seoul office: [PHONE]"),
    ("Card 4111 1111 1111 1111, IBAN GB82 WEST 1234 5698 7654 32.", "Card [CARD], IBAN [IBAN]."),
    ("To BE68 5390 0754 7034 EUR 20", "To [IBAN] EUR 20"),
    ("SSN 078-05-1120; 身份证11010519491231002X", "SSN [NATIONAL_ID]; 身份证[NATIONAL_ID]"),
    ("From 93.184.216.34:53 and 2606:4700:4700::1111.", "From [IP]:53 and [IP]."),
    ("id AKIA" + "Q7" * 8 + " and ghp_" + "a1" * 18, "id [SECRET] and [SECRET]"),
    ("OPENAI_API_KEY=sk-" + "Ab3" * 12, "OPENAI_API_KEY=[SECRET]"),
    ('db_password = "hunter22x"', 'db_password = "[SECRET]"'),
    ("postgres://app:s3cret@db.example.com/x", "postgres://app:[SECRET]@db.example.com/x"),
    ("a\n-----BEGIN RSA PRIVATE " + "KEY-----\nMIIB\n-----END RSA PRIVATE KEY-----\nb", "a\n[SECRET]\nb"),
]
HARMLESS = [
    "On 2024-01-02 at 12:30:45 it cost $1,234,567.89, and pi is 3.14159265358979.",
    "800-200-1000 = -400, x+12345678 and 4111 1111 1111 1112; ISBN 978-0-306-40615-7",
    "Bind 127.0.0.1 or 192.168.0.1 in version 2.6.32.1, section 3.2.5.1",
    "+1.23456789; a[2000:3000:2]; icon@2x.png; @user",
    "password = get_password2(); token: string; key = config.value1; task-oriented-dialogue-systems-2",
    "Her phone can hold 10800-2500=8300 photos; bytes 0a 01 23 45 67 89 ab",
    "git clone git@example.org:a/b.git; y = W@x.sum() + a@self.weight",
    "They call it the 1914-1918 war.",
]


def test_private_data_is_replaced():
    result = check_operator("text.redact", [{"text": text} for text, _ in PRIVATE])
    assert [row["text"] for row in result.rows] == [expected for _, expected in PRIVATE]
    assert result.metrics["redacted"]["email"] == 4


def test_numbers_and_code_are_not():
    assert rewritten("text.redact", HARMLESS) == HARMLESS


def test_redaction_reaches_tool_calls():
    def chat(address):
        return [
            {"role": "assistant", "tool_calls": [{"function": {"arguments": {"to": address, "phone": "415-555-0132"}}}]}
        ]

    step = {"text.redact": {"kinds": ["email"], "placeholders": {"email": r"\1"}}}
    assert rewritten(step, [chat("a@example.org")]) == [chat(r"\1")]


def test_an_arguments_name_tells_that_its_value_is_private():
    given = {"password": "hunter22x", "phone": 4155550132, "order": 4155550132, "tool_call_id": "call_12345678"}
    assert rewritten("text.redact", [given]) == [given | {"password": "[SECRET]", "phone": "[PHONE]"}]


def blocked(texts, **options):
    result = check_operator({"text.blocklist": options}, [{"text": text} for text in texts])
    return {reject["row"]["text"]: reject["found"] for reject in result.rejects}


def test_words_match_whole_in_any_script(project):
    file = project.write("list.txt", "\ufeffass\r\n\r\n# a comment\r\nFree  Money \r\n赌博\r\n도박\r\n".encode())
    texts = ["a class", "An ASS!", "free\nmoney", "网上赌博网站", "도박을 했다", "# a comment", "ｖ1agra"]
    found = blocked(texts, file=str(file), patterns=[r"\dagra"])
    assert found == dict(zip([*texts[1:5], texts[6]], ["ass", "free money", "赌博", "도박", "1agra"], strict=True))
    assert blocked(["spam", "spam spam"], words=["spam"], max_matches=1) == {"spam spam": "spam"}


def test_a_domain_blocks_its_subdomains():
    urls = [
        "https://WWW.bad.example:8080/x",
        "bad.example",
        "https://notbad.example/",
        "https://ok.example/bad.example",
    ]
    assert list(blocked(urls, words=["bad.example"], match="domains")) == urls[:2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give `words`"),
        ({"patterns": ["("]}, "no regular expression"),
        ({"words": ["0.0.0.0 bad.example"], "match": "domains"}, "is no domain"),
    ],
)
def test_a_bad_list_is_refused(options, message):
    with pytest.raises(dataprep.SpecError, match=message):
        blocked(["a"], **options)
