"""An entailment model's view of each claim, beside the sentences that bear on it. It needs the torch extra."""

from collections.abc import Sequence
from math import log

from qa_lab.core.folders import to_read
from qa_lab.core.messages import InputError, some_of
from qa_lab.scorers.grounding.support import Finding

PREFIX = "hf:"
LONGEST_PAIR = 512  # pieces
LEAST_CHANCE = 1e-3


class Entailment:
    def __init__(self, name: str) -> None:
        try:
            import torch  # noqa: F401
            import transformers
        except ModuleNotFoundError as error:
            raise InputError(f'{name} needs the torch extra. In qa_lab\'s folder: pip install ".[torch]"') from error
        folder = to_read(source := name.removeprefix(PREFIX))
        # The name goes into reports, and the sender's folders are private.
        source, self.name = (str(folder), folder.resolve().name) if folder.is_dir() else (source, source)
        try:
            self._classify = transformers.pipeline("text-classification", source, top_k=None, trust_remote_code=False)
        except Exception as error:  # each file format, and the hub's client, has errors of its own
            raise InputError(f"{name} could not be loaded ({type(error).__name__}: {error!s:.200})") from error
        if "entailment" not in map(str.lower, labels := self._classify.model.config.label2id):
            raise InputError(f"Expected an entailment model. Received: {name}, whose labels are {some_of(labels)}")

    def add_measures(self, found: Sequence[Finding], text_read: str) -> None:
        evidence = (" ".join(text_read[start:end] for start, end in sorted(each.evidence)) for each in found)
        pairs = [{"text": text, "text_pair": each.claim.plain} for text, each in zip(evidence, found, strict=True)]
        outputs = self._classify(pairs, truncation=True, max_length=LONGEST_PAIR, batch_size=8)
        for each, output in zip(found, outputs, strict=True):
            chances = {label["label"].lower(): label["score"] for label in output}
            each.measures["not_entailed"] = -log(max(chances["entailment"], LEAST_CHANCE))
            each.measures["contradicted"] = chances.get("contradiction", 0)
