import json

import cv2
import numpy as np
from rosbags.highlevel import AnyReader

KITTI_LEFT = [[721.5377, 0, 609.5593, 44.85728], [0, 721.5377, 172.854, 0.2163791], [0, 0, 1, 0.002745884]]
KITTI_RIGHT = [[721.5377, 0, 609.5593, -339.5242], [0, 721.5377, 172.854, 2.199936], [0, 0, 1, 0.002729905]]


def lines_of(folder):
    return [json.loads(line) for line in (folder / "frames.jsonl").read_text().splitlines()]


def read_bag(path):
    topics = {}
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            topics.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))
    return topics


def near_cars(labels, within=35):
    """The centres of the cars that any detector should find."""
    clear = [item for item in labels if item.kind == "car" and item.occlusion == 0 and item.truncation < 0.01]
    return [np.array(item.box.center) for item in clear if item.box.center[2] < within]


def misses(wanted, found):
    """For each wanted centre, the distance to the nearest one found."""
    return [min((np.linalg.norm(centre - other) for other in found), default=np.inf) for centre in wanted]


def one_error(stderr):
    errors = [line for line in stderr.splitlines() if not line.startswith("warning:")]
    assert len(errors) == 1, stderr
    assert errors[0].startswith("error: ")
    return errors[0]


def assert_faults_flagged(lines, faults):
    """Every faulted frame, and at most 5% of the others. Returns the flagged frames' indices."""
    flagged = [index for index, line in enumerate(lines) if not line["trusted"]]
    assert set(faults) <= set(flagged)
    assert len(flagged) - len(faults) <= 0.05 * (len(lines) - len(faults))
    return flagged


def raw_camera(image, projection, model, turn):
    """What a real lens would have seen of a rectified image, and its K, D and R."""
    height, width = image.shape[:2]
    k = projection[:, :3] * [[1.06], [1.05], [1]] - [[0, 0, 30], [0, 0, 6], [0, 0, 0]]
    d = np.array([-0.2, 0.05, 0.001, -0.002, 0] if model == "plumb_bob" else [0.12, 0.05, 0, 0])
    r, undo = cv2.Rodrigues(np.array(turn))[0], cv2 if model == "plumb_bob" else cv2.fisheye
    pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32).reshape(-1, 1, 2)
    sources = undo.undistortPoints(pixels, k, d, R=r, P=projection[:, :3].copy()).reshape(height, width, 2)
    return cv2.remap(image, sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), k, d, r


def made_raw(messages, model="plumb_bob"):
    for index, topic in enumerate(topic for topic in messages if "image" in topic):
        image, info = messages[topic], messages[topic.replace("image_rect", "image").replace("image", "camera_info")]
        pixels, turn = image.data.reshape(image.height, image.width, 3), (0.012 - 0.02 * index, 0.01 * index, 0.004)
        raw, k, info.d, r = raw_camera(pixels, info.p.reshape(3, 4), model, turn)
        image.data, info.k, info.r, info.distortion_model = raw.ravel(), k.ravel(), r.ravel(), model
    return messages
