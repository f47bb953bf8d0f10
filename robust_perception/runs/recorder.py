"""Where a run's results go: its folder, and its section of the report."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from ..frames import BadFrame
from ..models.card import Card
from ..report.section import Section
from .folder import RunFolder

Frame = TypeVar("Frame")
Result = TypeVar("Result")


class Recorder(ABC, Generic[Frame, Result]):
    MEANINGS: ClassVar[dict[str, str]]

    def __init__(self, out: Path, source: str, card: Card, *, overwrite: bool, pictures: bool = True) -> None:
        self.folder, self.pictures = RunFolder(out, source, card, overwrite), pictures
        self.section = Section(card.task.capitalize(), source, card, self.MEANINGS)

    @abstractmethod
    def add(self, frame: Frame | BadFrame, result: Result) -> None: ...
