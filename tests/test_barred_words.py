"""The scan that stands in for the screen uses the worker's list of barred words."""

import pytest

from askfirst.lean.barred_words import BARRED_WORDS, find_barred_words


def test_every_word_of_the_workers_list_is_found():
    words = {word for field, words in BARRED_WORDS if field != "allowed_options" for word in words}
    assert {"polyrith", "ofReduceBool", "implemented_by", "unsafe"} <= words
    assert {word for word in words if find_barred_words(f"by exact {word} x") != [word]} == set()


@pytest.mark.parametrize("option", BARRED_WORDS.allowed_options)
def test_an_allowed_option_is_not_found(option):
    assert find_barred_words(f"set_option  {option}.suffix true in omega") == []


def test_other_options_and_longer_keywords_are_found():
    text = "set_option debug.skipKernelTC true in native_decide #eval 1"
    assert find_barred_words(text) == ["set_option debug.skipKernelTC", "native_decide", "#eval"]


def test_identifiers_that_only_begin_like_a_keyword_are_not_found():
    assert find_barred_words("by simp [eval, evaluate, partialSum, metadata, Lean.Omega.Int.add_congr]") == []
