"""How writing systems differ, as the insides of `regex` character classes."""

from dataprep.words import UNSPACED as UNSPACED

DENSE = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Yi}\p{Ethiopic}ー"
"""One character is a whole syllable."""
UNSTOPPED = r"\p{Thai}\p{Lao}"
"""A space ends a sentence, and no mark."""
TERMINAL = r"\p{Sentence_Terminal}།༎។៕"
"""Marks that end a sentence."""
CLOSING = r"\p{Pe}\p{Pf}\p{Pi}\"'"
"""Marks that may follow those. German closes a quotation with the mark that opens an English one."""
