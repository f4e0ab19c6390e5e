"""The part of a system's output that is its answer, where the output marks it. The rest is working."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from qa_lab.core.messages import InputError, function_name

_REASONING = r"(?:think|thinking|thought|reasoning|scratchpad|analysis)"
# A chat template may open the block in the prompt, so the output can begin inside it.
_UP_TO_END_OF_REASONING = re.compile(
    rf"\A.*(?:</{_REASONING}>|\[/THINK\]|<\|channel\|>final<\|message\|>)", re.IGNORECASE | re.DOTALL
)
_UNFINISHED_REASONING = re.compile(rf"(?:<{_REASONING}>|\[THINK\]|<\|channel\|>analysis).*", re.IGNORECASE | re.DOTALL)
_TAGGED = re.compile(r"<((?:final[_-]?)?answer)>(.*?)(?:</\1>|\Z)", re.IGNORECASE | re.DOTALL)
_BOXED = re.compile(r"\\boxed\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_LATEX_STYLE = re.compile(r"\\(?:text|math)[a-z]*\s*\{([^{}]*)\}|\{(,)\}|\\([$%&#_ ])|\\[,;!]")
_LABEL = re.compile(
    r"(?:\bfinal[ _]answer|(?:^|(?<=[.!?] ))[#*_> ]*answer)[*_ ]*[:：][*_]*|\bfinal answer is\b[*_:]*"
    r"|^#+ *(?:final )?answer *$|^#### (?=[-$0-9,.]+\s*\Z)",  # the last is GSM8K's
    re.IGNORECASE | re.MULTILINE,
)
_NEXT_SECTION = re.compile(
    r"\n[#*_ ]*(?:explanation|reasoning|rationale|evidence|confidence|sources?|references?|citations?)[*_ ]*[:\n]",
    re.IGNORECASE,
)
# A model that isn't stopped goes on to write the next example itself.
_NEXT_EXAMPLE = re.compile(r"\n(?:Passage|Context|Question|Q|User|Human):|<\|(?:im_end|end|eot_id|return)\|>")
_FENCED = re.compile(r"```(?:json)?\s*(\{.*\})\s*```", re.DOTALL)
_SOURCE = r"\^?(?:(?:doc(?:ument)?|source|passage|ref|chunk|citation)[ _:#-]*)?[1-9]\d{0,2}\^?"
CITATION = re.compile(
    rf" ?(?:\[+{_SOURCE}(?:\s*[,;–-]\s*{_SOURCE})*\]+(?:\(http[^)\s]*\))?|【[^】]*†[^】]*】|【\d+】"
    r"|\((?:doc(?:ument)?|source|passage)s? \d{1,3}(?:(?:, | and |, and )\d{1,3})*\))",
    re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^[ \t]*\d{1,2}[.)][ \t]+(?=\S)", re.MULTILINE)
_MAY_BE_MARKED = re.compile(r"[<\[{(【:：\n]|[Ff]inal")


class Finder(NamedTuple):
    name: str  # recorded in `final_answer_by`
    find: Callable[[str], str]


def final_answer(output: str) -> str:
    """Empty if the output never left its reasoning, and the output itself if nothing in it is marked."""
    if not _MAY_BE_MARKED.search(output):
        return output
    text = _UNFINISHED_REASONING.sub("", _UP_TO_END_OF_REASONING.sub("", output))
    text = _NEXT_EXAMPLE.split(text)[0] if not _NEXT_EXAMPLE.match(f"\n{text.lstrip()}") else text
    text = _in_json(text) or _marked(text)
    if len(_LIST_NUMBER.findall(text)) > 1:  # a lone `3. Oktober` is no list
        text = _LIST_NUMBER.sub("", text)
    uncited = CITATION.sub("", text)
    text = uncited if re.search(r"\w", uncited) else text
    return output if text.strip() == output.strip() else text.strip()


BY_MARKS, WHOLE = Finder("its marks", final_answer), Finder("nothing", str)


def finder_for(option: Any) -> Finder:
    """What `final_answer=` means."""
    if isinstance(option, bool):
        return BY_MARKS if option else WHOLE
    if not callable(option):
        raise InputError(f"Expected final_answer to be True, False or a function(output). Received: {option!r}")

    def find(output: str) -> str:
        if not isinstance(found := option(output), str | None):
            raise InputError(f"Expected the final_answer function to return a text or None. Received: {found!r:.80}")
        return found or ""

    return Finder(f"the function {function_name(option)}", find)


def _marked(text: str) -> str:
    """The last mark counts, since a model may think again."""
    if tagged := _TAGGED.findall(text):
        text = tagged[-1][1]
    if boxed := _BOXED.findall(text):
        return _LATEX_STYLE.sub(lambda style: "".join(filter(None, style.groups())), boxed[-1])
    *working, labelled = _LABEL.split(text)
    return _NEXT_SECTION.split(labelled.strip())[0] if working else text


def _in_json(text: str) -> str | None:
    fenced = _FENCED.search(text)
    with suppress(ValueError, RecursionError, AttributeError):
        fields = json.loads(fenced[1] if fenced else text, parse_float=str, parse_int=str)
        fields = {re.sub(r"[\W_]", "", key).lower(): value for key, value in fields.items()}
        for key in ("finalanswer", "answer"):
            if key in fields:
                parts = fields[key] if isinstance(fields[key], list) else [fields[key]]
                return ", ".join(str(part) for part in parts if part is not None) or " "
    return None
