"""rclpy's lifecycle node, with two of its traps closed."""

from collections.abc import Callable, Mapping
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn


class ManagedNode(LifecycleNode):
    """`steps` holds what to do on `configure`, `activate`, `deactivate`, `cleanup` and `shutdown`."""

    def __init__(self, name: str, steps: Mapping[str, Callable[[], None]]) -> None:
        super().__init__(name)
        self._steps = steps
        self.failure: Exception | None = None
        """What a step raised. rclpy would swallow it."""
        change_state = self._service_change_state.callback

        def change_state_or_refuse(request: Any, response: Any) -> Any:
            try:
                return change_state(request, response)
            except rclpy_implementation.RCLError:  # a transition that this state lacks would end the node
                response.success = False
                return response

        self._service_change_state.callback = change_state_or_refuse

    @property
    def state(self) -> str:
        return str(self._state_machine.current_state[1])

    def on_configure(self, state: object) -> Any:
        return self._attempt("configure")

    def on_activate(self, state: object) -> Any:
        return self._attempt("activate")

    def on_deactivate(self, state: object) -> Any:
        return self._attempt("deactivate")

    def on_cleanup(self, state: object) -> Any:
        return self._attempt("cleanup")

    def on_shutdown(self, state: object) -> Any:
        return self._attempt("shutdown")

    def _attempt(self, step: str) -> Any:
        try:
            self._steps[step]()
        except Exception as error:
            self.failure = error
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS
