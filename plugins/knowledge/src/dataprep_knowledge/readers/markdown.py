"""Markdown without the markup that is no part of its content. Every line keeps its number."""

from __future__ import annotations

import html
import re

from dataprep_knowledge.blocks import FENCE

_TAGS = "a|b|i|u|p|br|hr|em|strong|div|span|img|font|center|section|figure|figcaption|details|summary|ul|ol|li|cite"
_TARGET = r"""\((?:[^()\s]|\([^()\s]*+\))*+(?: +"(?P<{}>[^\n]{{0,2000}}?)")?\)"""
_MARKUP = re.compile(
    rf"(?P<code>{FENCE}|(?<=\n\n)(?:(?: {{4}}|\t)(?![ \t]*[-*+\d]).*\n?)++|(?P<ticks>`++)[^\n]{{1,500}}?(?P=ticks))"
    r"|(?=[-<!\[{&^])(?:"
    r"(?P<front>\A--- *\n(?=[\w-]+:)(?:(?:[\w-]+:.*|[ \t#\]].*|- .*)?\n)*+--- *$)"
    r"|<!--(?:(?!<!--)(?s:.))*?-->"
    r"|<(?P<unseen>script|style)[\s>](?:(?!<(?P=unseen)[\s>])(?s:.))*?</(?P=unseen)>"
    r"|(?P<element><(?P<tag>table|math)[\s>](?:(?!<(?P=tag)[\s>])(?s:.))*?</(?P=tag)>)"
    # A custom element that holds nothing but settings.
    r"""|<(?P<custom>\w+-[\w-]+)[^<>]*+>(?:\s*+[\w-]++="[^"]*+")*+\s*+</(?P=custom)>"""
    rf"""|(?P<bare></?(?:{_TAGS})(?:\s++[\w:-]++(?:=(?:"[^"]*+"|'[^']*+'))|\s++open)*+\s*+/?>)"""
    rf"|!\[(?P<alt>[^\[\]]*+)\]{_TARGET.format('caption')}"
    rf"|(?<!\w)\[(?P<link>(?:!\[[^\[\]]*+\]|\\[\[\]]|[^\[\]]){{0,2000}}+)\]{_TARGET.format('title')}"
    r"""|^\[(?!\^)[^\[\]\n]++\]: +https?://\S+(?: +".*")?$"""
    r"|\{:[^{}\n]*+\}|(?<= )\{#[\w.:-]++\}$|^\^$"
    r"|(?P<entity>&#?\w+;))",
    re.MULTILINE,
)


def tidy(text: str) -> str:
    """Without front matter, comments, link targets and layout tags; HTML tables and MathML become text.

    >>> tidy('See <em>[this](http://a.b)</em> &amp; `<em>`: List<T>.')
    'See this & `<em>`: List<T>.'
    """
    return _MARKUP.sub(_replacement, text)


def _replacement(found: re.Match[str]) -> str:
    if found["code"]:
        return found[0]
    if found["element"]:
        from dataprep_knowledge.readers.web import to_markdown

        plain = to_markdown(found[0])
        plain = " ".join(plain.split()) if found["tag"] == "math" else plain
    elif found["front"]:
        title = re.search(r"^title: *(\S.*)", found[0], re.MULTILINE)
        plain = "# " + title[1].strip("\"' ") if title else ""
    elif found["alt"] is not None:
        described = " ".join(html.unescape(f"{found['alt']} {found['caption'] or ''}").split())
        plain = f"![{described}]" if described else ""
    elif found["bare"]:
        followed = found.string[found.end() : found.end() + 1].strip()
        plain = " " if followed and re.match(r"<br|</(?:p|li|div|summary|figcaption)>", found[0]) else ""
    else:
        plain = (
            tidy(re.sub(r"\\(?=[][])", "", found["link"])) if found["link"] else html.unescape(found["entity"] or "")
        )
    lost = found[0].count("\n") - plain.count("\n")
    return plain + "\n" * lost if lost >= 0 else found[0]
