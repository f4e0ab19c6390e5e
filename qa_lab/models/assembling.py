"""Put one of qa_lab's own models together, from its settings or from a run folder."""

from dataclasses import replace
from pathlib import Path

from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array
from qa_lab.models import checkpoint
from qa_lab.models.network import Network
from qa_lab.models.predictor import Predictor
from qa_lab.models.settings import Settings
from qa_lab.models.trained import bundled_hashes
from qa_lab.models.transformer import Transformer, TransformerReader
from qa_lab.models.vectors import load_vectors, source_name

OwnModel = Predictor | TransformerReader


def assemble(
    name: str, settings: Settings, projection: Array | None, *, decoder: str = "span", abstain: bool = False
) -> OwnModel:
    """A model at its starting weights."""
    if settings.encoder == "transformer":
        return TransformerReader(name, Transformer(settings), decoder=decoder, abstain=abstain)
    if abstain:
        raise InputError(f"Only a transformer can abstain: {name} always points at a span")
    vectors = load_vectors(settings.vectors, settings.dimensions, projection)
    settings = replace(settings, vectors=source_name(settings.vectors), dimensions=vectors.dimensions)
    return Predictor(name, Network(settings), vectors, decoder)


def load_run(folder: Path, *, decoder: str = "span", abstain: bool = False) -> OwnModel:
    record = checkpoint.read_record(folder)
    if not (folder / checkpoint.WEIGHTS).exists():
        raise InputError(f"{folder} has no weights yet: its first epoch didn't finish. Train again to resume it.")
    arrays, _ = checkpoint.read_arrays(folder / checkpoint.WEIGHTS)
    if checkpoint.SEEN not in arrays and bundled_hashes(record).exists():
        arrays |= checkpoint.read_arrays(bundled_hashes(record))[0]
    try:
        settings = Settings(**record["settings"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / checkpoint.RECORD} has no usable settings ({error})") from error
    model = assemble(folder.resolve().name, settings, arrays.get("projection"), decoder=decoder, abstain=abstain)
    if model.vectors.digest != record.get("vectors_sha256"):
        raise InputError(f"{folder} was trained on other word vectors than those now in {settings.vectors}")
    model.record = record
    model.set_weights(arrays, folder)
    return model
