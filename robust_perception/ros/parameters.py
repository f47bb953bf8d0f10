"""A node's parameters: described, ranged, and refused with the reason."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..errors import InputError


@dataclass(frozen=True)
class Setting:
    default: bool | int | float | str
    description: str
    limits: tuple[float, float] | None = None
    choices: Sequence[str] = ()
    live: bool = False
    """Otherwise it is read when the node is configured."""

    def fault(self, name: str, value: object) -> str:
        """Empty for a good value. A whole number will do for a float, and NaN where it is the default."""
        kind = type(self.default)
        fits = type(value) is kind or (type(value) is int and kind is float)
        if fits and self.limits and isinstance(value, int | float):
            fits = self.limits[0] <= value <= self.limits[1] or (math.isnan(value) and math.isnan(float(self.default)))
        if fits and (not self.choices or value in self.choices):
            return ""
        wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}[kind]
        limits = " from {:g} to {:g}".format(*self.limits) if self.limits else ""
        return f"the parameter {name} is {value!r}; it must be {' or '.join(self.choices) or wanted}{limits}"

    def descriptor(self) -> ParameterDescriptor:
        descriptor = ParameterDescriptor(
            description=self.description, additional_constraints=", ".join(self.choices), dynamic_typing=True
        )
        if self.limits and isinstance(self.default, float) and math.isnan(self.default):
            descriptor.additional_constraints = "NaN, or from {:g} to {:g}".format(*self.limits)  # no range holds NaN
        elif self.limits and isinstance(self.default, float):
            low, high = map(float, self.limits)
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        elif self.limits:
            low, high = map(int, self.limits)
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        return descriptor


class Parameters:
    def __init__(self, node: Node, is_configured: Callable[[], bool]) -> None:
        self._node, self._is_configured = node, is_configured
        self._settings: dict[str, Setting] = {}
        node.add_on_set_parameters_callback(self._judge)

    def __getitem__(self, name: str) -> Any:
        return type(self._settings[name].default)(self._node.get_parameter(name).value)

    def declare(self, settings: Mapping[str, Setting]) -> None:
        for name, setting in settings.items():
            if (given := self._node._parameter_overrides.get(name)) and (fault := setting.fault(name, given.value)):
                raise InputError(fault)
            self._node.declare_parameter(name, setting.default, setting.descriptor())
            self._settings[name] = setting

    def undeclare(self, prefix: str) -> None:
        for name in [name for name in self._settings if name.startswith(prefix)]:
            self._node.undeclare_parameter(name)
            del self._settings[name]

    def unknown(self) -> list[str]:
        """Names that were given at start, and that nothing has declared."""
        return sorted(name for name in self._node._parameter_overrides if not self._node.has_parameter(name))

    def known(self) -> list[str]:
        return list(self._settings)

    def _judge(self, changes: list[Parameter]) -> SetParametersResult:
        for change in changes:
            if setting := self._settings.get(change.name):
                fault = setting.fault(change.name, change.value)
                if not fault and not setting.live and self._is_configured():
                    fault = f"{change.name} is read when the node is configured; deactivate it and clean it up first"
                if fault:
                    return SetParametersResult(successful=False, reason=fault)
        return SetParametersResult(successful=True)
