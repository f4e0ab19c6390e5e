"""Multiple choice: which letter does an answer pick?"""

import re

# A capital on its own that is no article, pronoun or initial, or a small letter in brackets.
_LETTER = r"(?<![\w.'’-])(?!I\b(?![.)])|A (?!is\b|or\b|and\b)[a-z])([A-Z]|(?<=\()[a-z](?=\)))(?![\w'’+#-]|\.\w)"
_ANNOUNCED = re.compile(rf"(?i:answer|option|choice) (?:is|would be)\W+(?:option )?{_LETTER}")
_SEVERAL = re.compile(rf"{_LETTER}\W*(?:,|\bor|\band)\W*{_LETTER}")
_OPTION = re.compile(r"(?<![^\s(])([A-Za-z])[.):]\s+(.+?)(?=\s+\(?[A-Za-z][.):]\s|$)", re.MULTILINE)


def picked_letter(question: str, answer: str) -> str | None:
    """The letter that it announces, or else the first, or else that of the one option whose text it gives."""
    announced = list(_ANNOUNCED.finditer(answer))
    if first := re.compile(_LETTER).search(answer, announced[-1].start(1) if announced else 0):
        return None if _SEVERAL.match(answer, first.start()) else first[1].upper()
    named = [
        letter.upper()
        for letter, text in _OPTION.findall(question)
        if re.search(rf"(?<!\w){re.escape(text.strip(' .,;?'))}(?!\w)", answer, re.IGNORECASE)
    ]
    return named[0] if len(named) == 1 else None
