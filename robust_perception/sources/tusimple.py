"""Folders of single frames: TuSimple's layout, or plain images."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import ImageError, InputError
from ..frames import BadFrame, LaneFrame
from ..images import list_images, read_image
from ..lane.ground import LaneCamera
from .stamps import read_stamps
from .tusimple_labels import Label, read_labels

_SPLITS = {"train": "label_data", "val": "test_label", "test": "test_label"}


@dataclass(frozen=True)
class LaneEntry:
    name: str
    path: Path | None
    label: Label | None = None
    stamp_ns: int | None = None


class LaneFolder:
    """A lane `Source`."""

    def __init__(self, entries: list[LaneEntry], camera: LaneCamera | None = None) -> None:
        self.entries, self._camera = entries, camera

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[LaneFrame | BadFrame]:
        return map(self.read, self.entries)

    def read(self, entry: LaneEntry) -> LaneFrame | BadFrame:
        try:
            if entry.path is None:
                raise ImageError(f"the image {entry.name} is missing")
            return LaneFrame(entry.name, entry.stamp_ns, read_image(entry.path), self._camera)
        except InputError as error:
            return BadFrame(entry.name, entry.stamp_ns, error)


def labels_of(source: object) -> dict[str, Label]:
    """By frame name; none unless the source is a TuSimple folder."""
    entries = source.entries if isinstance(source, LaneFolder) else []
    return {entry.name: entry.label for entry in entries if entry.label}


def label_files(path: Path, split: str | None = None) -> list[Path]:
    """A TuSimple folder's label files, or those of one split: train, val, test or a file's name."""
    files = [path] if path.is_file() else sorted(path.glob("[!.]*"))
    files = [file for file in files if file.suffix.lower() == ".json"]
    if path.is_dir():
        files = [file for file in files if "label" in file.name.lower() or "tasks" in file.name.lower()]
    if split is None:
        return files
    prefix = _SPLITS.get(split.lower(), split.lower().removesuffix(".json"))
    return [file for file in files if file.stem.lower().startswith(prefix)]


def default_split(path: Path, split: str) -> str | None:
    """This split, if `path` is a folder that has it."""
    return split if path.is_dir() and label_files(path, split) else None


def lane_entries(path: Path, split: str | None = None) -> list[LaneEntry]:
    """The frames that a folder's label files list or, where it has none, its images."""
    if not label_files(path):
        if split:
            raise InputError(f"{path} has no TuSimple label files, and so no splits")
        images = list_images(path) if path.is_dir() else {}
        times = path / "times.txt"
        stamps = dict(zip(images, read_stamps(times, list(images)), strict=True)) if times.is_file() else {}
        return [LaneEntry(name, file, None, stamps.get(name)) for name, file in images.items()]
    if not (files := label_files(path, split)):
        known = ", ".join(file.name for file in label_files(path))
        raise InputError(f"no split {split!r} in {path}: train is label_data*, val is test_label*, and it has {known}")
    entries: dict[str, LaneEntry] = {}
    for file in files:
        for label in read_labels(file):
            if label.raw_file not in entries or len(label.lanes):  # test_tasks.json repeats the names, without lanes
                entries[label.raw_file] = LaneEntry(label.raw_file, _image(file.parent / label.raw_file), label)
    return list(entries.values())


def _image(path: Path) -> Path | None:
    """The file itself, or the same frame in another format."""
    if path.is_file():
        return path
    return list_images(path.parent).get(path.stem) if path.parent.is_dir() else None
