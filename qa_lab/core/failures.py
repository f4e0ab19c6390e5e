"""What is kept of a failed call: its error's type and status. The message may hold an API key, and never is."""

import re

JUDGE_FAILED = "the judge failed: "
_TYPE = re.compile(r"[A-Za-z_]{1,40}(?=$|:| ?\()")
_STATUS = re.compile(r"(?:status|code|error|HTTP)\W{1,3}([45]\d\d)\b", re.IGNORECASE)


class UnusableReply(Exception):
    """A call worked, but its reply is no answer. That fails one question, and never stops a run."""


def failure_of(error: Exception) -> str:
    """HTTP libraries keep the status under different names, on the error or on its response."""
    holders = error, getattr(error, "response", None)
    found = (getattr(holder, name, None) for holder in holders for name in ("status_code", "status", "code"))
    return _described(type(error).__name__, next((each for each in found if isinstance(each, int)), None))


def shareable_error(text: str) -> str:
    """A cell of `error`, as `failure_of` would have it. Earlier releases and other tools stored the whole message."""
    name, status = _TYPE.match(text), _STATUS.search(text)
    return text and _described(name[0] if name else "an error", int(status[1]) if status else None)


def shareable_reason(text: str) -> str:
    """The same for a cell of `judge_reason`."""
    return JUDGE_FAILED + shareable_error(text.removeprefix(JUDGE_FAILED)) if text.startswith(JUDGE_FAILED) else text


def _described(name: str, status: int | None) -> str:
    return f"{name} (status {status:d})" if status else name
