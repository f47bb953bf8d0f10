"""Image messages to BGR arrays, and back."""

from typing import cast

import cv2
import numpy as np

from ..arrays import Image
from ..errors import ImageError
from ..images import check_size, decode_image
from .types import COMPRESSED_IMAGE, IMAGE, Message, make

# OpenCV names a Bayer pattern by its second row, and ROS by its first.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_COLOURS: dict[str, tuple[int, int | None]] = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    **{f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()},
}
# Channels, conversion, and bytes to a value.
_ENCODINGS: dict[str, tuple[int, int | None, int]] = {
    **{f"{name}{8 * size}": (*layout, size) for name, layout in _COLOURS.items() for size in (1, 2)},
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2BGR_UYVY, 1)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2BGR_YUY2, 1)),
    **{"8uc1": (*_COLOURS["mono"], 1), "8uc3": (*_COLOURS["bgr"], 1), "8uc4": (*_COLOURS["bgra"], 1)},
}


def image_message(header: Message, image: Image) -> Message:
    height, width = image.shape[:2]
    return make(IMAGE, header, height, width, "bgr8", 0, 3 * width, np.ascontiguousarray(image).reshape(-1))


def image_from_message(message: Message) -> Image:
    if message.__msgtype__ == COMPRESSED_IMAGE:
        return decode_image(message.data.tobytes())
    height, width, step, encoding = message.height, message.width, message.step, message.encoding.lower()
    check_size(width, height)
    if encoding not in _ENCODINGS:
        raise ImageError(f"the encoding is {message.encoding[:40]!r}; expected RGB, BGR, mono, YUV 4:2:2 or Bayer")
    channels, conversion, size = _ENCODINGS[encoding]
    row = width * channels * size
    if step < row:
        raise ImageError(f"step is {step}, but a row of {width} {encoding} pixels takes {row} bytes")
    if len(message.data) != step * height:
        raise ImageError(f"the data has {len(message.data)} bytes, but {height} rows of {step} make {step * height}")
    if channels == 2 and width % 2:
        raise ImageError(f"{encoding} needs an even width, not {width}")
    values = message.data.reshape(height, step)[:, :row]
    if size == 2:
        words = np.ascontiguousarray(values).view(">u2" if message.is_bigendian else "<u2")
        values = cv2.convertScaleAbs(words.astype(np.uint16), alpha=1 / 257)
    pixels = values.reshape(height, width, channels)
    return cast(Image, pixels if conversion is None else cv2.cvtColor(pixels, conversion))
