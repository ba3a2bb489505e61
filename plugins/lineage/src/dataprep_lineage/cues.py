"""The wording that tells a source from a benchmark, a baseline or a model, and one relation from another."""

from __future__ import annotations

import re
from functools import lru_cache

from dataprep_lineage.graph import Relation


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z\d])(?:{'|'.join(patterns)})", re.IGNORECASE)


SOURCE_HEADING = _any(
    r"source|composition|mix|subsets?\b|components|constituent|breakdown|provenance|origins?\b|ingredients",
    r"data collection|creation|curation|construction|included|datasets used|seed",
)
OTHER_HEADING = _any(
    r"evaluat|results?\b|benchmarks\b|experiment|leaderboard|performance|baseline|compar|(de)?contaminat|ablation",
    r"citation|cite\b|references|bibtex|related|see also|other (datasets|versions|resources)|links\b|news\b",
    r"models?\b|usage|how to use|install|quick ?start|table of contents|contribut|bias|limitation|social impact",
    r"data instances|examples?\b|fields\b|columns\b",
)
SOURCE = _any(
    r"(?:based|built|builds?|building) (?:up)?on|built (?:with|using)|on top of|from\b|sourc(?:e|es|ed)\b|seed",
    r"(?:version|subset|sample|portion|part|split|translation|extension|copy|fork|mirror|variant|port|adaptation"
    r"|continuation|conversion|collection|compilation|blend|union|set)s? of",
    r"(?:consist|compos|compris)\w+|made (?:up )?of|contain(?:s|ing)?\b|includ(?:es?|ed)\b|incorporat|inherit",
    r"mix|combin|merg|aggregat|concatenat|translat(?:e|ed|ing)\b|extend|augment|deriv|adapt(?:ed|ing)\b|convert",
    r"reformat|rewr[io]t|rephras|filter(?:ed|ing)\b|sampl(?:ed|ing)\b|re-?annotat|subsampl|repackag|modif(?:y|ied)\b",
    r"we (?:\w+ )?(?:us|add|t[ao]+k|select|collect|leverag|utili[sz]|gather|sampl|reus|start)\w*",
    r"(?:creat|generat|construct|produc|obtain|made)\w* (?:by )?(?:using|with)|original(?:ly)?\b",
    r"following (?:\w+ ){0,3}(?:datasets|sets|corpora|tasks)|\d[\d,.]*[kKM]? (?:prompts|samples|examples|rows)",
    r"(?:is|are|was|were) used (?:as|for)",
    r"来自|基于|源自|来源|翻译自",
)
OTHER = _any(
    r"evaluat|benchmarks\b|baseline|outperform|surpass|beats?\b|compar(?:e|ed|es|ing|ison|able)\b",
    r"than\b(?! \d)|versus|vs\b",
    r"(?:de)?contaminat|overlap|leak|accuracy|performance|scores?\b|results on|improve\w* (?:on|over)|boost|achiev",
    r"state.of.the.art|similar(?:ly)? to|unlike|in contrast|instead of|inspired|style of|same (?:\w+ )?(?:as|way)",
    r"(?:tested|trained|fine-?tuned|pre-?trained) (?:\S+ ){0,3}on|(?:prior|previous|earlier) (?:work|datasets|studies)",
    r"follow(?:s|ing|ed)? (?:the )?(?:\w+ )?(?:format|method|approach|recipe|procedure|protocol|pipeline|structure)",
    r"see also|check out|refer to|(?:also|now) available|can (?:also )?(?:find|be found)|newer|superseded|successor",
    r"(?:version|subset|translation)s? of this\b|(?:modell?|styl)ed (?:after|on)",
    r"评测|评估|对比|去污染",
    r"deprecated|we (?:\w+ )?(?:release|recommend)|used (?:to (?:build|train|create)|by)|(?:is|as) (?:a )?part of",
    r"exclud|remov\w+ (?:\w+ ){0,4}(?:in|from)\b|different from|differs? from|format of|to match|download",
    r"(?:paper|demo|point of contact)\W{0,3}:",
    r"(?:not|never|no|none|without|\w+n't)\b(?! only)(?: [\w-]+){0,6}? "
    r"(?:from|us(?:e|ed|ing)|includ\w+|contain\w*|based on|part of)\b",
)
DERIVED = re.compile(
    r"(?:\b(?:(?:[Bb]ased|[Bb]uil[td]s?) (?:up)?on|on top of|extends"
    r"|(?i:derived|extracted|taken|sourced|drawn|sampled|translated|adapted|converted|filtered|comes?|constructed"
    r"|created|generated|compiled|transformed|extended) from"
    r"|(?i:version|subset|translation|extension|copy|port|adaptation|reannotation|combination|mixture"
    r"|source)s?(?: of|:))"
    r" (?:(?:the|our|original|English|previous|existing|official) ){0,3}|(?:来自|基于|源自)[:： ]?)[*`\"\[]*"
)
"""Wording that nothing but a source's name follows."""
LIST_OF_SOURCES = re.compile(r"(?i)\b(from|data ?sets|sources|corpora):\W{0,3}$")
_EXAMPLES = _any(r"(?:datasets|corpora) (?:like|such as|are)\b")
NOT_A_DATASET = re.compile(r"(?i)[*`\"')\]]* ?(?:models?|format|style|template|method|pipeline|paper|team|tokenizer)\b")
MODEL = re.compile(
    r"(?i)(?<![a-z\d.])\d+(\.\d+)?b\b|-(style|like|format)$|^(\w+/)?(meta-)?(chat ?gpt|gpt|llama|mi[sx]tral|qwen"
    r"|qwq|claude|gemini|gemma|deepseek|phi|bert|roberta|t5|flan-t5|palm|text-davinci)(?![a-z])(?!.*(data|llm|alpaca|4all))"
)
SOURCE_COLUMN = _any(r"data ?sets?\b|source|corpus|corpora|component|origin")
SCORE_COLUMN = _any(r"models?\b|method|acc\b|accuracy|pass@|scores?\b|f1\b|bleu|rouge|benchmark|avg\b(?!\.? ?[#a-z])")
_RELATIONS: list[tuple[Relation, re.Pattern[str]]] = [
    (
        "reasoning_distillation",
        _any(r"distill(?!abel)|reasoning (?:trace|chain|path|step)|chains?.of.thought|rationales"),
    ),
    ("semantic_evolution", _any(r"augment|rephras|paraphras|rewr[io]t|evolv|translat|perturb|reformulat|modif")),
    ("synthetic_generation", _any(r"generat(?:e|ed|ing)\b|synthesi[sz]|seeds?\b")),
    ("fusion", _any(r"mix|combin|merg|aggregat|compil|blend|concatenat|composition")),
]


@lru_cache(1 << 12)
def of_headings(headings: tuple[str, ...]) -> int:
    """1 in a section about sources, -1 in one about something else that names datasets, and otherwise 0."""
    for heading in reversed(headings):
        title = len(heading.split()) > 5 or "card" in heading.lower()
        if not title and OTHER_HEADING.search(heading):
            return -1
        if not title and SOURCE_HEADING.search(heading):
            return 1
    return 0


@lru_cache(1 << 12)
def of_wording(before: str, after: str = "") -> int:
    """The same for the words around a name. The nearest cue before it decides, or else the nearest after it."""
    other, source = ([found.end() for found in cue.finditer(before)] for cue in (OTHER, SOURCE))
    if other or source:
        # In "evaluated on a subset of", the second cue belongs to the first.
        return -1 if other and (not source or source[-1] <= other[-1] + 25) else 1
    if _EXAMPLES.search(before):
        return -1
    against, towards = OTHER.search(after), SOURCE.search(after)
    if towards and (not against or towards.start() < against.start()):
        return 1
    return -1 if against else 0


def derives(before: str) -> bool:
    return any(found.end() == len(before) for found in DERIVED.finditer(before, max(len(before) - 80, 0)))


def relation(*texts: str) -> Relation:
    """By the first of these texts that says anything about it."""
    return next((name for text in texts for name, cue in _RELATIONS if cue.search(text)), "inclusion")
