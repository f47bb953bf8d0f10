"""Lane results as messages."""

import math

from ..lane.result import Bounded, LaneResult
from .markers import FLAGGED, LINE_STRIP, TEXT, TRUSTED, make_marker, marker_array
from .types import PATH, Message, make, make_header, make_pose, stamp_of_header
from .verdicts import ERROR, OK, status_message, values_of, verdict_from_message


def affordances_message(header: Message, result: LaneResult) -> Message:
    values = {"epsilon": result.epsilon}
    for name, item in result.affordances.items():
        values |= {name: item.value, f"{name}.lower": item.lower, f"{name}.upper": item.upper}
    level = OK if result.verdict.trusted else ERROR
    return status_message(header, "lane/affordances", level, result.verdict.message, values)


def result_from_messages(verdict: Message, affordances: Message) -> LaneResult:
    values = {key: float(value) for key, value in values_of(affordances).items()}
    bounded = {
        name: Bounded(value, values[f"{name}.lower"], values[f"{name}.upper"])
        for name, value in values.items()
        if f"{name}.lower" in values
    }
    return LaneResult(
        verdict_from_message(verdict), values["epsilon"], float(values_of(verdict)["latency_ms"]), bounded
    )


def path_message(header: Message, result: LaneResult, ground_frame: str) -> Message:
    ground, half_turn = make_header(stamp_of_header(header), ground_frame), result.affordances["heading_rad"].value / 2
    facing = 0, 0, math.sin(half_turn), math.cos(half_turn)
    poses = [make("geometry_msgs/PoseStamped", ground, make_pose((x, y, 0), facing)) for x, y in result.path]
    return make(PATH, ground, poses)


def lane_markers(header: Message, result: LaneResult, ground_frame: str) -> Message:
    """A caption in front of the camera and, with metres, the lane's middle and its edges on the ground."""
    colour, centre = (*(TRUSTED if result.verdict.trusted else FLAGGED), 1), result.center_px
    text = f"centre {centre.value:.0f} px [{centre.lower:.0f}, {centre.upper:.0f}]"
    markers = [make_marker(header, "caption", 0, TEXT, make_pose((0, 0, 6)), (0, 0, 0.3), colour, text=text)]
    if result.path:
        ground, half = make_header(stamp_of_header(header), ground_frame), result.affordances["width_m"].value / 2
        for number, shift in enumerate((0, half, -half)):
            points = [(x, y + shift, 0) for x, y in result.path]
            markers.append(
                make_marker(ground, "lane", number, LINE_STRIP, make_pose(), (0.1, 0, 0), colour, points=points)
            )
    return marker_array(header, markers)
