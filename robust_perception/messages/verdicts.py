"""Verdicts and health as DiagnosticArray messages."""

from collections.abc import Mapping

from ..errors import InputError
from ..verdict import Check, Verdict
from .types import DIAGNOSTICS, Message, make

OK, WARN, ERROR, STALE = range(4)
_TOLERANCE = ".tolerance"


def status_message(header: Message, name: str, level: int, text: str, values: Mapping[str, object]) -> Message:
    pairs = [make("diagnostic_msgs/KeyValue", key, str(value)) for key, value in values.items()]
    return make(
        DIAGNOSTICS,
        header,
        [make("diagnostic_msgs/DiagnosticStatus", level, name, text, header.frame_id, pairs)],
    )


def verdict_message(header: Message, name: str, verdict: Verdict, extra: Mapping[str, object]) -> Message:
    values: dict[str, object] = {}
    for key, check in verdict.checks.items():
        values |= {key: check.value, key + _TOLERANCE: check.tolerance}
    return status_message(header, name, OK if verdict.trusted else ERROR, verdict.message, {**values, **extra})


def values_of(message: Message) -> dict[str, str]:
    return {pair.key: pair.value for pair in message.status[0].values}


def verdict_from_message(message: Message) -> Verdict:
    values = values_of(message)
    checks = {
        key: Check(float(value), float(values[key + _TOLERANCE]))
        for key, value in values.items()
        if key + _TOLERANCE in values
    }
    return Verdict(checks) if checks else Verdict(error=InputError(message.status[0].message.partition(": ")[2]))
