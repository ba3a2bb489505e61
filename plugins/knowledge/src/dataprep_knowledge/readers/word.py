"""DOCX, read straight from its XML: headings, numbered lists, tables, text boxes and notes, with changes accepted."""

from __future__ import annotations

import io
import re
import string
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from dataprep import Fail
from dataprep_knowledge.blocks import table

MAX_XML_BYTES = 256 << 20
_OLE = b"\xd0\xcf\x11\xe0"
_CHARACTERS = {"tab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_SYMBOLS = dict(
    zip(
        f"{string.ascii_letters}\xa3\xb3\xb1\xb4\xb8\xb9\xbb\xb0\xa5\xae-<=>+%",
        "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤≥±×÷≠≈°∞→−<=>+%",
        strict=True,
    )
)
"""What the font Symbol draws for each character. Without it, 5 μg would read as 5 g."""
_ON = ("true", "1", "on")
_UNSEEN = frozenset({"pPr", "rPr", "del", "moveFrom", "Fallback"})
_ROMAN = list(zip((100, 90, 50, 40, 10, 9, 5, 4, 1), ("c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"), strict=True))


def read_docx(data: bytes) -> str:
    if data.startswith(_OLE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Fail("encrypted", "the document is encrypted with a password; save a copy without one")
        raise Fail("old_word_format", "it is in Word's old .doc format; save it as .docx")
    try:
        return _Document(zipfile.ZipFile(io.BytesIO(data))).markdown()
    except (zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise Fail("broken_file", f"it is not a whole DOCX file: {error}") from None


def _value(element: Element | None, path: str) -> str | None:
    found = None if element is None else element.find(path)
    return None if found is None else found.get("val", "true")


def _numeral(number: int, form: str) -> str:
    text = str(number)
    if form.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif form.endswith("Roman"):
        text = ""
        for size, letters in _ROMAN:
            times, number = divmod(number, size)
            text += letters * times
    return text.upper() if form.startswith("upper") else text


class _Document:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._styles = {style.get("styleId"): style for style in self._part("styles").iter("style")}
        numbering = self._part("numbering")
        schemes = {scheme.get("abstractNumId"): scheme for scheme in numbering.iter("abstractNum")}
        self._lists = {num.get("numId"): schemes.get(_value(num, "abstractNumId")) for num in numbering.iter("num")}
        self._counts: dict[str, list[int]] = defaultdict(list)
        self._notes = {
            (note.tag, note.get("id")): note for name in ("footnotes", "endnotes") for note in self._part(name)
        }
        self._cited: list[str] = []

    def _part(self, name: str) -> Element:
        """One XML file of the document, with no namespaces, in which the strict and the usual dialect differ."""
        member = next((m for m in self._archive.infolist() if re.fullmatch(rf"word/{name}\d?\.xml", m.filename)), None)
        if member is None:
            return Element(name)
        if member.file_size > MAX_XML_BYTES:
            raise Fail("too_large", f"its {name}.xml unpacks to more than {MAX_XML_BYTES >> 20} MiB")
        root = ElementTree.fromstring(self._archive.read(member))
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
            if element.attrib:
                element.attrib = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
        return root

    def markdown(self) -> str:
        body = self._part("document").find("body")
        if body is None:
            raise Fail("broken_file", "it is not a DOCX file: it holds no document")
        found: list[str] = []
        for block in self._blocks(body):
            found += [block, *self._cited]
            self._cited = []
        return "\n\n".join(found)

    def _blocks(self, parent: Element) -> Iterator[str]:
        for element in parent:
            if element.tag == "p":
                if text := " ".join(self._text(element).split()):
                    yield self._marker(element) + ("\\" if text.startswith(("#", "```", "~~~")) else "") + text
            elif element.tag == "tbl":
                rows = [[cell for tc in _within(tr, "tc") for cell in self._cells(tc)] for tr in _within(element, "tr")]
                if any(map(any, rows)):
                    yield table(rows)
            elif element.tag not in _UNSEEN:
                yield from self._blocks(element)

    def _cells(self, cell: Element) -> list[str]:
        return [self._text(cell)] + [""] * (min(int(_value(cell, "tcPr/gridSpan") or 1), 63) - 1)

    def _text(self, parent: Element) -> str:
        text = ""
        for element in parent:
            if element.tag == "t":
                text += element.text or ""
            elif element.tag in _CHARACTERS:
                text += _CHARACTERS[element.tag]
            elif element.tag == "sym" and element.get("font") == "Symbol":
                text += _SYMBOLS.get(chr(int(element.get("char", "0")[-2:], 16)), " ")
            elif element.tag in ("footnoteReference", "endnoteReference"):
                note = self._notes.pop((element.tag.removesuffix("Reference"), element.get("id")), None)
                if note is not None:
                    mark = f"[^{element.tag[0]}{element.get('id')}]"
                    self._cited.append(f"{mark}: {self._text(note).strip()}")
                    text += mark
            elif element.tag not in _UNSEEN:
                text += _dressed(element, self._text(element))
        return text

    def _setting(self, paragraph: Element, path: str) -> str | None:
        """From the paragraph itself, or else from the nearest of its styles."""
        value, style = _value(paragraph, path), self._styles.get(_value(paragraph, "pPr/pStyle"))
        for _ in self._styles:
            if value is not None or style is None:
                break
            value, style = _value(style, path), self._styles.get(_value(style, "basedOn"))
        return value

    def _marker(self, paragraph: Element) -> str:
        name, outline = (self._setting(paragraph, "name") or "").lower(), self._setting(paragraph, "pPr/outlineLvl")
        named = re.fullmatch(r"heading (\d)", name)
        level = 1 if name == "title" else int(named[1]) if named else int(outline) + 1 if outline else 10
        number = self._number(paragraph)
        return f"{'#' * min(level, 6)} {number.lstrip(' -')}" if level < 10 else number

    def _number(self, paragraph: Element) -> str:
        """The bullet or number that Word shows before a list item. Contracts refer to their clauses by these."""
        name = self._setting(paragraph, "pPr/numPr/numId") or ""
        depth, scheme = int(self._setting(paragraph, "pPr/numPr/ilvl") or 0), self._lists.get(name)
        levels = [] if scheme is None else scheme.findall("lvl")
        if depth >= len(levels):
            return ""
        if _value(levels[depth], "numFmt") == "bullet":
            return "  " * depth + "- "
        counts = self._counts[name]
        del counts[depth + 1 :]
        if len(counts) > depth:
            counts[depth] += 1
        counts += [min(int(_value(level, "start") or 1), 32767) for level in levels[len(counts) : depth + 1]]
        label = _value(levels[depth], "lvlText") or ""
        for at, count in enumerate(counts):
            label = label.replace(f"%{at + 1}", _numeral(count, _value(levels[at], "numFmt") or ""))
        return f"{label} " if label else ""


def _within(parent: Element, tag: str) -> Iterator[Element]:
    """Rows or cells, which content controls may wrap, without those of nested tables."""
    for element in parent:
        yield from [element] if element.tag == tag else _within(element, tag)


def _dressed(element: Element, text: str) -> str:
    """Marks what would otherwise change meaning: 10 with a raised 6 is not 106, nor is a half 12."""
    if not text:
        return ""
    if element.tag != "r":
        return {"p": f" {text} ", "sup": f"^{text}^", "num": f"({text})", "den": f"/({text})"}.get(element.tag, text)
    look = {setting.tag: setting.get("val", "true") for settings in element.findall("rPr") for setting in settings}
    if look.get("vanish") in _ON:
        return ""
    if look.get("strike") in _ON or look.get("dstrike") in _ON:
        return f"~~{text}~~"
    return f"^{text}^" if look.get("vertAlign") == "superscript" else text
