"""Whether a text is in English, which is all that the built-in judge can read, or in another text's language."""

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
    text = _without_names(text)
    return not _ENGLISH.search(text) and _likelier_than("en", text) != "en"


def differ_in_language(text: str, passage: str) -> bool:
    """True only where that is clear, so not for a number, or for a name in the passage's own script."""
    if _LETTER.search(text) and in_another_script(text) != in_another_script(passage):
        return True
    passage = _without_names(passage)
    if len(_ENGLISH.findall(passage)) > 2 or (language := _likelier_than("en", passage)) == "en":
        return is_foreign(text) and not in_another_script(text)
    return _likelier_than(language, _without_names(text)) != language


def in_another_script(text: str) -> bool:
    """Most of its letters aren't Latin. A lone one, such as π, is a symbol."""
    if text.isascii():
        return False
    latin = len(_LATIN.findall(text))
    return len(_LETTER.findall(text)) - latin > max(latin, 1)


def _without_names(text: str) -> str:
    return _NAME.sub("", text[:500]).lower()


def _likelier_than(language: str, text: str) -> str:
    """The text's language, if that is clearly another. One word never shows it."""
    if len(text.split()) < 2:
        return language
    chances = dict(ranked := _identifier().rank(text))
    return ranked[0][0] if ranked[0][1] > ODDS * chances[language] else language


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # it takes a second to load, and is seldom needed

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
