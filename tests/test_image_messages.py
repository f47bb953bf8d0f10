import struct
import zlib

import cv2
import numpy as np
import pytest

from robust_perception import InputError
from robust_perception.images import decode_image
from robust_perception.messages.images import image_from_message
from robust_perception.messages.types import COMPRESSED_IMAGE, IMAGE, deserialise, make, make_header, serialise

Y, X = np.mgrid[:16, :24]
BGR = np.dstack([40 + X, 120 + Y, 200 - X]).astype(np.uint8)
GREY = BGR[..., 1]


def message(encoding, values, padding=0, big_endian=False, **changes):
    rows = np.ascontiguousarray(values).view(np.uint8).reshape(16, -1)
    data = np.pad(rows, ((0, 0), (0, padding)))
    fields = {"height": 16, "width": 24, "encoding": encoding, "is_bigendian": int(big_endian), "step": data.shape[1]}
    built = make(IMAGE, header=make_header(0, ""), **(fields | {"data": data.ravel()} | changes))
    return deserialise(serialise(built), IMAGE)


def mosaic(pattern):
    channel = np.array(["bgr".index(letter) for letter in pattern]).reshape(2, 2)[Y % 2, X % 2]
    return BGR[Y, X, channel]


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    ("encoding", "values"),
    [
        ("bgr8", BGR),
        ("rgb8", BGR[..., ::-1]),
        ("bgra8", np.dstack([BGR, GREY])),
        ("rgba8", np.dstack([BGR[..., ::-1], GREY])),
        ("yuv422", cv2.cvtColor(BGR, cv2.COLOR_BGR2YUV_UYVY)),
        ("yuv422_yuy2", cv2.cvtColor(BGR, cv2.COLOR_BGR2YUV_YUY2)),
        *((f"bayer_{pattern}8", mosaic(pattern)) for pattern in ("rggb", "bggr", "gbrg", "grbg")),
    ],
)
def test_every_colour_encoding_gives_the_same_picture(encoding, values, padding):
    np.testing.assert_allclose(image_from_message(message(encoding, values, padding)), BGR.astype(int), atol=3)


@pytest.mark.parametrize(("encoding", "dtype"), [("mono8", "u1"), ("mono16", "<u2"), ("mono16", ">u2")])
def test_grey_encodings(encoding, dtype):
    values = (GREY.astype(int) * (1 if dtype == "u1" else 256)).astype(dtype)
    picture = image_from_message(message(encoding, values, 3, big_endian=dtype == ">u2"))
    np.testing.assert_allclose(picture, np.dstack([GREY] * 3).astype(int), atol=1)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"step": 0}, "step is 0, but .* takes 72 bytes"),
        ({"data": BGR.ravel()[:-1]}, "1151 bytes, but .* make 1152"),
        ({"width": 0, "height": 0}, "0x0"),
        ({"width": 60000, "height": 60000}, "60000x60000.* 8192"),
    ],
)
def test_bad_images_are_rejected_with_their_figures(changes, cause):
    with pytest.raises(InputError, match=cause):
        image_from_message(message("bgr8", BGR, **changes))


def test_a_depth_image_is_rejected():
    with pytest.raises(InputError, match="32FC1"):
        image_from_message(message("32FC1", GREY.astype(np.float32)))


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_compressed_image_is_decoded_unless_cut_short(scenes, suffix):
    image = scenes[0][0].left
    data = cv2.imencode(suffix, image)[1].ravel()
    whole = image_from_message(make(COMPRESSED_IMAGE, make_header(0, ""), suffix[1:], data))
    assert cv2.absdiff(whole, image).mean() < 3
    for length in (0, 100, len(data) // 2):
        with pytest.raises(InputError, match="damaged"):
            decode_image(data[:length].tobytes())


@pytest.mark.parametrize("side", [9000, 60000])
def test_a_huge_header_is_refused_before_decoding(side):
    data = bytearray(cv2.imencode(".png", BGR)[1].tobytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(InputError, match="8192"):
        decode_image(bytes(data))
