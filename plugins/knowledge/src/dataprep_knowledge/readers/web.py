"""HTML: the page's main content, without navigation, scripts, images or link targets."""

from __future__ import annotations

import html_to_markdown
from selectolax.lexbor import LexborHTMLParser

from dataprep import not_utf8

_CHROME = (
    "script, style, noscript, template, nav, select, svg, dialog, iframe, video, audio, [hidden], "
    # A button in a heading is the title of a section that unfolds, as in a list of questions.
    ":not(h1, h2, h3, h4, h5, h6, dt) > button, body > header, body > footer, "
    "[role=navigation], [role=banner], [role=contentinfo], [role=search], "
    # MediaWiki's edit links, reference marks and language menu.
    ".mw-editsection, sup.reference, .mw-cite-backlink, .vector-dropdown, .noprint, .catlinks, .printfooter"
)
_OPTIONS = html_to_markdown.ConversionOptions(
    extract_metadata=False,
    skip_images=True,
    compact_tables=True,
    strip_tags=["a"],
    sup_symbol="^",
    # Its own clean-up drops forms, and some sites wrap the whole page in one.
    preprocessing=html_to_markdown.PreprocessingOptions(enabled=False),
)


def to_markdown(html: str) -> str:
    return (html_to_markdown.convert(html, _OPTIONS).content or "").strip()


def read_html(data: bytes) -> str:
    page = LexborHTMLParser(data, encoding=True)
    if "\ufffd" in (page.html or "") and "\ufffd".encode() not in data and b"&#65533" not in data:
        raise not_utf8()
    # Last first, so that no node is removed after the one that holds it.
    for node in reversed(page.css(_CHROME)):
        node.decompose()
    main = max(page.css("main, [role=main]"), key=lambda node: len(node.text(strip=True)), default=None)
    content = main if main and main.text(strip=True) else page.body
    return to_markdown(content.html or "") if content else ""
