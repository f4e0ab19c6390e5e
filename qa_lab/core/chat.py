"""A language model on any OpenAI-compatible server. The official client has the key, the address and the retries."""

import os
from contextlib import suppress
from typing import Any

from qa_lab.core.failures import UnusableReply
from qa_lab.core.messages import InputError

PREFIX = "openai:"
# OpenAI's reasoning models refuse these, and other servers know no other way to say them.
_IF_UNSUPPORTED = {"temperature": None, "max_tokens": "max_completion_tokens"}


class EmptyReply(UnusableReply): ...


class CutOffReply(UnusableReply): ...


def is_chat(name: object) -> bool:
    return isinstance(name, str) and name.startswith(PREFIX)


class Chat:
    def __init__(self, name: str, max_tokens: int | None = None) -> None:
        self.model = name.removeprefix(PREFIX).strip()
        if not self.model:
            raise InputError(f"Expected a model's name after {PREFIX}, as its server knows it. Received: {name!r}")
        try:
            import openai
        except ModuleNotFoundError as error:
            raise InputError(f'{name} needs the openai extra. In qa_lab\'s folder: pip install ".[openai]"') from error
        if not (os.environ.get("OPENAI_API_KEY") or os.environ.get("OPENAI_BASE_URL")):
            raise InputError(f"{name} needs OPENAI_API_KEY to be set, or OPENAI_BASE_URL for a server of your own")
        self._client = openai.OpenAI(api_key=os.environ.get("OPENAI_API_KEY") or "none")  # it insists on one
        self._options: dict[Any, Any] = {"temperature": 0} | ({"max_tokens": max_tokens} if max_tokens else {})
        self.settings = str(self._client.base_url), self.model, max_tokens

    def reply(self, prompt: str) -> str:
        completion, text = self._complete(prompt), None
        with suppress(AttributeError, IndexError, TypeError):  # the client doesn't check what a server sends
            if completion.choices[0].finish_reason in ("length", "content_filter"):
                raise CutOffReply
            text = completion.choices[0].message.content.strip()
        if not text:
            raise EmptyReply
        return text

    def _complete(self, prompt: str) -> Any:
        from openai import BadRequestError

        options = self._options
        try:
            return self._client.chat.completions.create(
                model=self.model, messages=[{"role": "user", "content": prompt}], **options
            )
        except BadRequestError as error:
            refused = error.param or ""
            if refused not in options.keys() & _IF_UNSUPPORTED or not str(error.code).startswith("unsupported"):
                raise
        renamed = {_IF_UNSUPPORTED[refused] if name == refused else name: value for name, value in options.items()}
        self._options = {name: value for name, value in renamed.items() if name}
        return self._complete(prompt)
