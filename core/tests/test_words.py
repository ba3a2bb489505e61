from hypothesis import given
from hypothesis import strategies as st

from dataprep.words import words


@given(st.text(st.characters(codec="ascii")))
def test_a_word_from_another_script_leaves_the_rest_as_they_were(text):
    assert words(f"{text} é") == [*words(text), "é"]
