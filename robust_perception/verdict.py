"""The answer to "should this frame be believed?"."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .errors import CalibrationError, InputError


@dataclass(frozen=True)
class Check:
    """One measurement of a frame, and the largest value at which the frame is still trusted."""

    value: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.value <= self.tolerance  # false for NaN


@dataclass(frozen=True)
class Verdict:
    """A frame is trusted when it could be processed and every check passed."""

    checks: Mapping[str, Check] = field(default_factory=dict)
    error: InputError | None = None
    """Why the frame could not be processed. Such a frame has no result."""

    @property
    def reasons(self) -> list[str]:
        """The names of the failed checks; `bad_calibration` or `bad_frame` for an unprocessed frame."""
        if self.error is not None:
            return ["bad_calibration" if isinstance(self.error, CalibrationError) else "bad_frame"]
        return [name for name, check in self.checks.items() if not check.passed]

    @property
    def trusted(self) -> bool:
        return not self.reasons

    @property
    def message(self) -> str:
        """One line for a person: `trusted`, or the reasons."""
        reasons = ", ".join(self.reasons) or "trusted"
        return reasons if self.error is None else f"{reasons}: {self.error}"
