"""The datasets that are known by name."""

from pathlib import Path

from qa_lab.core.folders import bundled, cache_folder, to_read
from qa_lab.core.messages import InputError

SQUAD_URL = "https://rajpurkar.github.io/SQuAD-explorer/dataset/"
SQUAD_FILES = {
    "squad/train": ("train-v1.1.json", "3527663986b8295af4f7fcdff1ba1ff3f72d07d61a20f487cb238a6ef92fd955"),
    "squad/dev": ("dev-v1.1.json", "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9"),
    "squad2/dev": ("dev-v2.0.json", "80a5225e94905956a6446d296ca1093975c4d3b3260f1d6c8f68bc2ab77182d8"),
}


def dataset_path(name: str) -> Path:
    """The file behind a name, downloaded on first use, or the path itself."""
    if name == "starter":
        return bundled("data") / "starter.json"
    if name in SQUAD_FILES:
        return _download(*SQUAD_FILES[name])
    path = to_read(name)
    if not path.exists():
        raise InputError(
            f"Expected a dataset file, or one of starter, {', '.join(SQUAD_FILES)}. There is no file {name}"
        )
    return path


def _download(file_name: str, sha256: str) -> Path:
    import pooch  # slow to import

    url, folder = SQUAD_URL + file_name, cache_folder()
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", file_name, folder, progressbar=True))
    except (OSError, ValueError) as error:
        raise InputError(
            f"The download of {url} failed ({_cause(error)}). Try again, or save that file as {folder / file_name}"
        ) from error


def _cause(error: Exception) -> str:
    if (reply := getattr(error, "response", None)) is not None:
        return f"the server answered {reply.status_code}"
    if isinstance(error, ValueError):
        return "its checksum is wrong"
    return getattr(error, "strerror", None) or "the connection broke, or could not be made"
