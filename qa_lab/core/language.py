"""Whether a text is in English, which is all that the built-in scorers can read."""

import re
from functools import cache
from typing import Any

import regex

ODDS = 20  # how much likelier another language must be: a few words, or a name, say little
_ENGLISH = re.compile(r"\b(?:the|and|with|that|this|what|which|who|how|where|when|why|it|were|did|does|from)\b")
_NAME = regex.compile(r"(?<=\s)[\p{Lu}\p{Pi}\p{Ps}]\S*")
_LETTER, _LATIN = regex.compile(r"\p{L}"), regex.compile(r"\p{Latin}")


def is_foreign(text: str) -> bool:
    """True only where that is clear."""
    if in_another_script(text):
        return True
    text = _NAME.sub("", text[:500]).lower()
    if _ENGLISH.search(text) or len(text.split()) < 2:
        return False
    chances = dict(_identifier().rank(text))
    return max(chances.values()) > ODDS * chances["en"]


def in_another_script(text: str) -> bool:
    """Most of its letters aren't Latin. A lone one, such as π, is a symbol."""
    if text.isascii():
        return False
    latin = len(_LATIN.findall(text))
    return len(_LETTER.findall(text)) - latin > max(latin, 1)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # it takes a second to load, and is seldom needed

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
