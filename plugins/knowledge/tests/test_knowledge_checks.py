import pytest

from dataprep import SpecError, apply
from dataprep.testing import check_operator, scripted

SOURCE = (
    "The **Orla Bridge** opened in 1931 and cost $1,250,000. It carries twenty-one trains a day, and three tracks. "
    "The World Health Organization studied its noise. Losses were 4.5 million euros; growth was 2.5%.\n\n"
    "| Year | $ billions |\n|---|---|\n| 2015 | 2.9 |"
)


def verdicts(step, rows):
    """Each row's drop reason, or None."""
    applied = check_operator(step, [row | {"n": n} for n, row in enumerate(rows)])
    reasons = {reject["row"]["n"]: reject["reason"] for reject in applied.rejects}
    return [reasons.get(n) for n in range(len(rows))]


def test_answers_need_their_numbers_names_and_wording_in_the_source():
    cases = {
        "The Orla Bridge opened in 1931.": None,
        "It cost 1.25 million dollars.": None,
        "It carries 21 trains a day.": None,
        "$2.9 billion": None,
        "Growth was 2.50 percent.": None,
        "1. The bridge opened.\n2. The WHO studied its noise.": None,
        "The Orla Bridge opened in 1913.": "unsupported_number",
        "Losses were 4.5 billion euros.": "unsupported_number",
        "Growth was -2.5%.": "unsupported_number",
        "Growth was 25%.": "unsupported_number",
        "The bridge carries four tracks.": "unsupported_number",
        "The Tamar Bridge opened in 1931.": "unsupported_name",
        "Paris": "unsupported_name",
        "Steel cables hold up a curved deck.": "unsupported_wording",
    }
    rows = [{"text": SOURCE, "question": "?", "answer": answer} for answer in cases]
    assert dict(zip(cases, verdicts({"knowledge.ground": {"evidence": None}}, rows), strict=True)) == cases


def test_a_number_or_name_from_elsewhere_in_the_source_is_dropped():
    text = (
        "A loan lasts 14 days, and each of the 7 members may hold 3 tools. Ana Lind founded the tool library in 1990. "
        "Repairs are led by Omar.\n\n| Tool | Bought | Kept | Days |\n|---|---|---|---|\n| Drill | 2015 | shed | 21 |"
    )
    cases = {
        "Loans last 14 days.": None,
        "There are 7 members, who may hold 3 tools each.": None,
        "In 1990, the tool library was founded by Ana Lind.": None,
        "The drill is lent for 21 days.": None,
        "A loan lasts 7 days.": "unsupported_number",
        "Each of the 3 members may hold 7 tools.": "unsupported_number",
        "Omar founded the tool library in 1990.": "unsupported_name",
        " ": "empty",
    }
    rows = [{"text": text, "question": "?", "answer": answer} for answer in cases]
    assert dict(zip(cases, verdicts({"knowledge.ground": {"evidence": None}}, rows), strict=True)) == cases


def test_evidence_must_be_a_real_quote():
    quotes = ["the Orla  bridge opened in 1931.", "The Orla Bridge opened in 1932", "Orla", "", "rla Bridge opened in"]
    rows = [{"text": SOURCE, "question": "?", "answer": "In 1931.", "evidence": quote} for quote in quotes]
    rows.append(
        {"text": "长城全长21196公里，始建于春秋。", "question": "?", "answer": "21196公里", "evidence": "全长21196公里"}
    )
    assert verdicts("knowledge.ground", rows) == [None, *["evidence_not_found"] * 4, None]


def test_only_a_scenario_may_bring_its_own_numbers():
    row = {
        "text": SOURCE,
        "question": "Ana runs 30 trains. Can she?",
        "answer": "No: the bridge carries 21 trains, not 30.",
    }
    step = {"knowledge.ground": {"evidence": None, "scenario": "type == 'case'"}}
    assert verdicts(step, [row | {"type": "case"}, row | {"type": "concept"}]) == [None, "unsupported_number"]


def test_questions_that_lean_on_the_document_are_told_from_those_that_do_not():
    leaning = [
        "According to the passage, why do beams bend?",
        "What is shown in Figure 3?",
        "What does the author say about beams?",
        "Which loads are described in this section?",
        "Which of the beams mentioned above is longest?",
        "What is the main topic of the passage?",
        "根据上述材料，梁为什么会弯曲？",
    ]
    standing = [
        "How is the cross section of a beam measured?",
        "Why does the passage of time weaken concrete?",
        "In the context of bridges, what is a dead load?",
        "What does Chapter 7 bankruptcy do?",
        "Where in the periodic table is iron?",
        "What does Section 230 protect?",
        "Who was the author of Principia?",
        "How is text stored in a PDF?",
    ]
    rows = [{"text": "", "question": question, "answer": "Something else."} for question in leaning + standing]
    assert verdicts("knowledge.lint", rows) == ["leans_on_document"] * len(leaning) + [None] * len(standing)


def test_weak_answers_and_other_languages_are_dropped():
    cases = [
        ("Why do beams bend?", "The passage states that loads bend them.", "talks_about_task"),
        ("Why do loads bend beams?", "Loads bend beams.", "answer_leaked"),
        ("Is steel or wood stronger?", "Steel.", None),
        ("Why do they bend?", "Loads.", "unclear_subject"),
        ("Why do beams bend?", "What is a load?", "answer_is_question"),
        ("Why is it used?", "Steel is safe to use because steel is safe to use.", "circular_answer"),
        ("Why do builders stiffen beams?", "Builders stiffen beams by adding ribs.", "answer_misses_question"),
        ("How do builders stiffen beams?", "Builders stiffen beams by adding ribs.", None),
        ("Does Acme sell data?", "We never sell data.", "speaks_as_author"),
        ("Why do we sleep?", "We sleep to rest.", None),
        ("Which loads bend beams?", "These are the kinds:", "unfinished_answer"),
        ("Which loads bend beams?", "These are the kinds:.", "unfinished_answer"),
        ("Why do beams bend?", " ", "empty"),
        ("梁为什么会弯曲？", "荷载。", "wrong_language"),
    ]
    rows = [{"text": "Loads bend beams.", "question": question, "answer": answer} for question, answer, _ in cases]
    assert verdicts("knowledge.lint", rows) == [reason for *_, reason in cases]


def test_triage_gives_a_reason_for_each_skip():
    prose = "A beam bends because the load on it stretches one side and squeezes the other. " * 3
    cases = [
        (["Beams"], prose, None),
        (["Price index"], prose, None),
        ([], "梁在荷载作用下会发生弯曲，一侧受拉，另一侧受压，这是结构力学的基本现象。", None),
        ([], "\n".join(f"| Beam {n} | {n}.5 | 1,{n}00 |" for n in range(12)), None),
        (["Beams", "7. References"], prose, "index"),
        ([], "\n".join(f"beam of kind {letter}, 12, 40-42" for letter in "abcdefghijkl"), "index"),
        ([], "\n".join(f"Chapter on beams {n} ........ {n}" for n in range(8)), "navigation"),
        ("Index", prose, "index"),
        (["Sources"], "- Kear, Janet (2005). Ducks, Geese and Swans. ISBN 978-0-19-861009-0.\n" * 3, "index"),
        ([], "Why does a beam bend under load? " * 5, "exercises"),
        ([], "@#% a $$^ &*( b ]]~ " * 20, "noise"),
        (["Beams"], "# Beams\n\nSee below.", "too_little_content"),
    ]
    rows = [{"headings": headings, "text": text} for headings, text, _ in cases]
    assert verdicts("knowledge.triage", rows) == [reason for *_, reason in cases]
    model = scripted({"reason": "An advert.", "verdict": "noise"})
    second = apply({"knowledge.triage": {"model": "default"}}, [rows[0], rows[-1]], models={"default": model})
    assert [reject["reason"] for reject in second.rejects] == ["noise", "too_little_content"]
    assert len(model.requests) == 1


def test_the_rules_file_can_be_edited_and_is_checked(specs, tmp_path):
    rules, original = tmp_path / "rules.toml", (specs / "knowledge/rules.toml").read_text("utf-8")
    step, rows = (
        {"knowledge.lint": {"rules": str(rules)}},
        [{"text": "", "question": "Who is Acme?", "answer": "A firm."}],
    )
    rules.write_text(original.replace("[banned.question]", "[banned.question]\nbrand = ['acme']"), "utf-8")
    assert verdicts(step, rows) == ["brand"]
    rules.write_text(original.replace("[banned.question]", "[banned.question]\nbrand = ['(']"), "utf-8")
    with pytest.raises(SpecError, match=r"banned\.question\.brand"):
        apply(step, rows)


def test_a_clean_up_that_changes_a_number_or_rewrites_is_rejected():
    before = "The old stone bri dge over the wide river near town is 120 m long and 8 m wide."
    good = before.replace("bri dge", "bridge")
    replies = [good, good.replace("120", "210"), good.replace("120 m long and 8", "8 m long and 120"), "Span: 120, 8."]
    found = [apply("knowledge.clean", [{"text": before}], models={"default": scripted(reply)}) for reply in replies]
    assert [applied.rows[0]["text"] for applied in found] == [good, before, before, before]
    assert found[1].metrics["outcome"] == {"rejected_numbers_changed": 1}
    check_operator("knowledge.clean", [{"text": before}], models={"default": scripted(good)})


@pytest.mark.parametrize(
    ("require", "kept"), [("support", ["supported"]), ("no_contradiction", ["supported", "not_stated"])]
)
def test_a_judge_confirms(require, kept):
    model = scripted(lambda prompt: {"reason": "", "verdict": prompt.split()[-1]})
    rows = [
        {"text": "T", "question": "Q", "answer": verdict} for verdict in ("supported", "not_stated", "contradicted")
    ]
    applied = check_operator(
        {"knowledge.confirm": {"method": "judge", "require": require}}, rows, models={"default": model}
    )
    assert [row["answer"] for row in applied.rows] == kept


@pytest.mark.real_model
def test_entailment_catches_the_source_s_words_in_a_false_order():
    text = "Steel is stronger than wood. The bridge was built of steel in 1931, and the tower of wood in 1950."
    answers = ["The bridge was built of steel in the year 1931.", "The bridge was built of wood in the year 1950."]
    rows = [{"text": text, "question": "How was the bridge built?", "answer": answer} for answer in answers]
    applied = apply({"knowledge.confirm": {"classifier": "cross-encoder/nli-MiniLM2-L6-H768"}}, rows)
    assert [row["answer"] for row in applied.rows] == answers[:1]
    assert applied.rejects[0]["reason"] == "contradicted"


def test_padding_an_answer_with_its_question_does_not_support_it():
    row = {"text": SOURCE, "evidence": "The Orla Bridge opened in 1931"}
    pairs = [
        ("When did the Orla Bridge open?", "The Orla Bridge opened in 1931."),
        ("Why was the Orla Bridge opened in 1931?", "The Orla Bridge was opened in 1931 for trade."),
        ("Who paid for the tracks?", "The Orla Bridge opened in 1931."),
        ("In what year was the Orla Bridge opened?", "In 1931."),
    ]
    rows = [row | {"question": question, "answer": answer} for question, answer in pairs]
    step = {"knowledge.ground": {"min_question_overlap": 0.85}}
    assert verdicts(step, rows) == [None, "unsupported_wording", "question_off_evidence", None]


def test_a_question_whose_subject_is_only_a_pronoun_is_dropped():
    questions = ["Who is her brother?", "Who did Ada Lovelace call her teacher?"]
    rows = [{"text": "", "question": question, "answer": "Charles Babbage."} for question in questions]
    assert verdicts("knowledge.lint", rows) == ["unclear_subject", None]
