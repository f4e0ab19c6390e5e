"""How a model that writes its answer is asked, and such a model behind a server: `openai:NAME`."""

import re

from qa_lab.core.chat import Chat
from qa_lab.core.identity import digest_of
from qa_lab.core.messages import InputError

WITH_PASSAGE = "Read the passage and answer the question.\n\nPassage: {context}\n\nQuestion: {question}\nAnswer:"
WITHOUT_PASSAGE = "Answer the question.\n\nQuestion: {question}\nAnswer:"
_FIELD = re.compile(r"\{(\w+)\}")


class ServedModel:
    """It is a function(question, context), so that it is asked one question at a time, and a failure names that one."""

    def __init__(self, name: str, prompt: str | None = None, max_new_tokens: int | None = None) -> None:
        check_options(prompt, max_new_tokens)
        self._chat, self.prompt = Chat(name, max_new_tokens), prompt
        self.name = self.__name__ = self._chat.model.rstrip("/").rsplit("/", 1)[-1]

    def __repr__(self) -> str:
        return f"<model {self.name}, on a server>"

    @property
    def identity(self) -> str:
        return digest_of(self._chat.settings, self.prompt or (WITH_PASSAGE, WITHOUT_PASSAGE))

    def __call__(self, question: str, context: str) -> str:
        return self._chat.reply(fill(self.prompt, context, question))


def fill(prompt: str | None, context: str, question: str) -> str:
    """In one pass, so that braces in the passage or the question stay text."""
    template = prompt or (WITH_PASSAGE if context else WITHOUT_PASSAGE)
    return _FIELD.sub(lambda field: {"context": context, "question": question}[field[1]], template)


def check_options(prompt: object, max_new_tokens: object) -> None:
    if prompt is not None and (
        not isinstance(prompt, str) or set(_FIELD.findall(prompt)) - {"context"} != {"question"}
    ):
        raise InputError(
            "Expected prompt to be text with {question}, and with {context} if the model should see the passage, "
            f"and no other field. Received: {prompt!r}"
        )
    if max_new_tokens is not None and (not isinstance(max_new_tokens, int) or max_new_tokens < 1):
        raise InputError(f"Expected max_new_tokens to be a positive whole number. Received: {max_new_tokens!r}")
