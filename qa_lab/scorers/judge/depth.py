"""The built-in judge was fitted to short English golds. This is how it knows that it has been given something else."""

import regex

OUT_OF_DEPTH = "out of its depth"
# A sentence has too many fair wordings. A gold is one if it is long, or shorter but written as a sentence.
LONG_WORDS, SENTENCE_WORDS = 16, 6
_LETTER = regex.compile(r"\p{L}")
_LATIN = regex.compile(r"\p{Latin}")


def beyond_depth(question: str, gold: str) -> str | None:
    if _in_another_script(question) or _in_another_script(gold):
        return "another script"
    written_as_sentence = gold[0].isupper() and gold.endswith(".") and not gold.istitle()
    return (
        "a sentence-length gold"
        if len(gold.split()) >= (SENTENCE_WORDS if written_as_sentence else LONG_WORDS)
        else None
    )


def _in_another_script(text: str) -> bool:
    """Most of its letters aren't Latin. A lone one, such as π, is a symbol."""
    if text.isascii():
        return False
    latin = len(_LATIN.findall(text))
    return len(_LETTER.findall(text)) - latin > max(latin, 1)
