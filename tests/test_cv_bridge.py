"""Our image messages against cv_bridge, which runs in the system's Python for the sake of its NumPy."""

import subprocess

import numpy as np
import pytest

from robust_perception.messages.images import image_from_message, image_message
from robust_perception.messages.types import IMAGE, make, make_header

PYTHON = "/usr/bin/python3"
SCRIPT = """
import sys, cv_bridge, numpy as np
from sensor_msgs.msg import Image
given, bridge = np.load(sys.argv[1]), cv_bridge.CvBridge()
height, width, step = given["shape"].tolist()
ours = Image(height=height, width=width, step=step, encoding=str(given["encoding"]), data=given["data"].tobytes())
found = {"ours": bridge.imgmsg_to_cv2(ours, "bgr8")}
for encoding in sys.argv[3:]:
    theirs = bridge.cv2_to_imgmsg(given[encoding], encoding)
    found[encoding] = bridge.imgmsg_to_cv2(theirs, "bgr8")
    found[encoding + " data"] = np.frombuffer(theirs.data, np.uint8)
np.savez(sys.argv[2], **found)
"""
CHANNELS = {"rgb8": 3, "bgra8": 4, "rgba8": 4, "mono8": 1, "yuv422": 2}
CHANNELS |= {f"bayer_{pattern}8": 1 for pattern in ("rggb", "bggr", "gbrg", "grbg")}


def test_both_directions_agree_with_cv_bridge(tmp_path):
    if subprocess.run(f"{PYTHON} -c 'import cv_bridge, sensor_msgs.msg'", shell=True, capture_output=True).returncode:
        pytest.skip("the system's Python has no cv_bridge")
    rng = np.random.default_rng(0)
    picture = rng.integers(0, 256, (16, 24, 3), np.uint8)
    ours = image_message(make_header(0, ""), picture)
    arrays = {name: rng.integers(0, 256, (16, 24, count), np.uint8) for name, count in CHANNELS.items()}
    shape = ours.height, ours.width, ours.step
    np.savez(tmp_path / "in.npz", shape=shape, encoding=ours.encoding, data=ours.data, **arrays)
    subprocess.run([PYTHON, "-c", SCRIPT, tmp_path / "in.npz", tmp_path / "out.npz", *CHANNELS], check=True)

    found = np.load(tmp_path / "out.npz")
    assert np.array_equal(found["ours"], picture)
    for encoding, count in CHANNELS.items():
        theirs = make(IMAGE, make_header(0, ""), 16, 24, encoding, 0, 24 * count, found[f"{encoding} data"])
        np.testing.assert_allclose(image_from_message(theirs), found[encoding].astype(int), atol=1, err_msg=encoding)
