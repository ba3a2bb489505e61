"""Finding the final answer in a solution, as text."""

from __future__ import annotations

import re
from decimal import Decimal
from itertools import pairwise
from typing import Any

from dataprep import Fail
from dataprep.chat import after_reasoning
from dataprep_math.spelling import SCALE

_BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?![a-zA-Z])\s*")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_BARE_ARGUMENT = re.compile(r"[^\s$]*[^\s$.,]")
_JOINT = re.compile(r"(?:[\s$,]|\\[()\[\], ]|\\q?quad|\\text\{[\s,]*(?:and|or)\s*\}|\band\b|\bor\b|\w ?=)*")
_MARK = re.compile(
    r"^####[ \t]*(?=[-−+$\\.\d(])(?!\d+[.)] +[*A-Z])|^A:|<answer>"
    r"|(?i:(?<!this )\banswer(?:\*\*)? is(?: equal to)?\b(?! not\b| correct\b):?"
    r"|\banswer(?:\*\*)?[ \t]*[:=]|^#+ final answer$)"
    r"|答案[是为：:]+",
    re.MULTILINE,
)
_MATH = re.compile(r"\$\$(.+?)\$\$|\\\[(.+?)\\\]|\\\((.+?)\\\)|(?<!\\)\$(?!\s)((?:\\.|[^$\\])+)\$(?!\d)", re.DOTALL)
_TERM = r"(?:\d+(?:\.\d+)?[a-z]?|[a-z])\b"
# A masked formula, bare LaTeX, a calculation or a number. Each is taken whole, so that no part passes for a number.
_VALUE = re.compile(
    r"\0+"
    r"|(?:[-\d(][-+*/()\d. ]*)?(?:\\(?![$%])|[√π]|(?<=[\d)])\^|(?<!\w)[a-z]\^)(?:\S| (?=[-+*/=\\\d]|\w\b))*"
    rf"|(?<![\w.])-?{_TERM}(?:(?: ?[+*×] ?| [-/] ){_TERM})+"
    r"|(?<![\w.])[-−–]?(?:\d+ (?=\d+/\d))?(?:\\?\$)?(?:\d{1,3}(?:[, ]\d{3})+(?!\d)|\d+(?:,\d\d?\b)?|(?=\.\d))(?:\.\d+)?"
    rf"(?:/\d+|:\d+(?: ?[aApP]\.?[mM]\b)?|[¼-¾⅐-⅞]|[²³])?(?:\\?%| ?(?:{SCALE}))?(?!\w|\.\d)",
    re.ASCII,
)
_DENIAL = re.compile(r"(?:\bnot|n't|\bcannot)(?: be)? $|\bthan $")
_GROUNDS = re.compile(r",? (?:because|since)\b")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_ALTERNATIVE = re.compile(r"[\d$)],? or (?:maybe |perhaps )?[-\d$\\]")
_ALIGNMENT = re.compile(r"\\(?:begin|end)\{(?:aligned|align|gathered)\*?\}|&")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|\n|。")
_WORD = re.compile(r"(?<![\\a-zA-Z{])(?!sqrt|sin|cos|tan|log|exp)[a-zA-Z]{3,}|[\u3040-\u9fff\uac00-\ud7af]")
_TEXT = re.compile(r"\\(?:text\w*|mbox|mathrm|operatorname)\s*\{[^{}]*\}")
_TAIL = 2000


def _box_at(text: str, start: int, stop: int) -> tuple[str, int] | None:
    """The argument that starts here, and where it ends. None if it was cut off."""
    if not text.startswith("{", start):
        bare = _BARE_ARGUMENT.match(text, start, stop)
        return (bare[0], bare.end()) if bare else None
    depth = 0
    for brace in _BRACE.finditer(text, start, stop):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return text[start + 1 : brace.start()].strip(), brace.end()
    return None


def boxed(text: str) -> str | None:
    r"""The last box. Boxes side by side are one answer, so that hedging between two is not being right.

    >>> boxed(r"Not \boxed{1}. It is $\boxed{\frac{1}{2}}$ or $\boxed{3}$.")
    '\\frac{1}{2}, 3'
    """
    found: list[str] = []
    following = len(text)
    for box in reversed(list(_BOX.finditer(text))):
        content = _box_at(text, box.end(), following)
        if not content or (found and not _JOINT.fullmatch(text, content[1], following)):
            break
        found.append(content[0])
        following = box.start()
    return ", ".join(dict.fromkeys(reversed(found))) or None


def _is_prose(text: str) -> bool:
    return bool(_WORD.search(_TEXT.sub("", text)))


def _trimmed(text: str) -> str:
    text = text.strip(" \t\r\n:").removesuffix(".").strip("*` \t\r\n").removesuffix(".").strip()
    whole = _MATH.fullmatch(text)
    return "".join(filter(None, whole.groups())).strip().removesuffix(".") if whole else text


def _masked(text: str) -> str:
    """The text with each formula blanked out by as many NULs, so that positions stay the same."""
    return _MATH.sub(lambda span: span[0] if _is_prose(span[4] or "") else "\0" * len(span[0]), text)


def _sentences(text: str) -> list[str]:
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(_masked(text))), len(text)]
    return [sentence for start, stop in pairwise(cuts) if (sentence := text[start:stop].strip(" \t\n。"))]


def _values_in(sentence: str) -> list[str]:
    """The formulas and numbers in a sentence, in order. If some are in bold, those alone."""
    spans = [found.span() for found in _VALUE.finditer(_masked(sentence))]
    values = [_trimmed(sentence[at:end]) for at, end in spans if not _DENIAL.search(sentence, max(at - 12, 0), at)]
    values = [value for value in values if not (len(value) == 1 and value.isalpha())]
    emphasised = [value for bold in _BOLD.findall(sentence) for value in _values_in(bold)]
    return emphasised or values


def _result_of(formula: str) -> str:
    """The end of a chain of equalities."""
    *steps, last = _ALIGNMENT.sub("", formula).split("=")
    return _trimmed(last.rstrip(", ")) if steps and last.count("{") == last.count("}") else formula


def _stated(text: str) -> str | None:
    """What follows the last mark such as `####` or `The answer is`."""
    marks = list(_MARK.finditer(text))
    rest = text[marks[-1].end() :].partition("</answer>")[0].lstrip("*: \t\n")[:_TAIL] if marks else ""
    sentence = _GROUNDS.split(next(iter(_sentences(rest)), ""))[0]
    if not _is_prose(sentence) or not (values := _values_in(sentence)):
        return _trimmed(sentence) or None
    if _ALTERNATIVE.search(sentence):
        return ", ".join(values)
    leads = sentence.lstrip("$\\([ ").startswith(values[0].lstrip("$\\([ ")) and "=" not in sentence
    return values[0] if leads else _result_of(values[-1])


def final_answer(solution: str, *, marked_only: bool = False) -> str | None:
    r"""A boxed answer, else a marked one, else the whole if it is just a value, else the last sentence's last value.

    >>> final_answer("She sells 9 eggs.\n#### 18")
    '18'
    >>> final_answer(r"<think>\boxed{18}</think>I cannot tell.") is None
    True
    """
    text = after_reasoning(solution).replace("\r\n", "\n").replace("is negative ", "is -")
    if _BOX.search(text):
        return boxed(text)
    if (stated := _stated(text)) or marked_only:
        return stated
    if not (sentences := _sentences(text[-_TAIL:])):
        return None
    if len(sentences) == 1 and (not _is_prose(text) or text.rstrip(".").isalpha()):
        return _trimmed(text) or None
    values = _values_in(sentences[-1])
    if len(values) > 1 and _ALTERNATIVE.search(sentences[-1]):
        return ", ".join(values[-2:])
    return _result_of(values[-1]) if values else None


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f")
    if isinstance(value, str | int):
        return str(value)
    raise Fail("not_an_answer", "an answer is text or a number")


def reference_answer(value: Any) -> str:
    """A reference is an answer, or a worked solution that marks one."""
    text = ", ".join(map(as_text, value)) if isinstance(value, list) else "" if value is None else as_text(value)
    if not (answer := final_answer(text, marked_only=True) or _trimmed(text)):
        raise Fail("no_reference", "the reference answer is empty")
    return answer
