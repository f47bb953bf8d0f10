"""Telling a camera's topics from their names."""

import re
from collections.abc import Sequence

_SIDES = (("left", "right"), ("infra1", "infra2"), ("cam0", "cam1"))


def without_copies(images: Sequence[str]) -> list[str]:
    """The image topics, less the compressed copies of others."""
    return [name for name in images if name.rpartition("/")[0] not in images]


def stereo_pairs(images: Sequence[str]) -> list[tuple[str, str]]:
    return [
        (topic, partner)
        for topic in images
        for one, other in _SIDES
        if one in topic and (partner := topic.replace(one, other)) in images
    ]


def best_pair(pairs: Sequence[tuple[str, str]], raw: bool = False) -> tuple[str, str] | None:
    """Of a camera's forms, the rectified or the `raw` one, and then the colour one. None for several cameras."""
    if len({re.sub("[_/]?(gray|color|mono|raw|rect)", "", left) for left, _ in pairs}) != 1:
        return None
    return max(pairs, key=lambda pair: (("rect" in pair[0]) != raw, "color" in pair[0]))


def info_beside(image: str) -> str:
    """By convention, `camera_info` lies beside the image."""
    return image.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
