"""The less usual kinds of source, and raw images."""

import cv2
import numpy as np
import pytest
import yaml
from helpers import lines_of, made_raw, one_error

from robust_perception.images import write_image
from robust_perception.messages.frames import frame_messages
from robust_perception.sources.bag_writer import write_bag
from robust_perception.sources.calibration import write_rig
from robust_perception.sources.kitti import KittiFolder
from robust_perception.sources.opening import Choices, open_lane, open_stereo

SIDES = ("left", "right")


def write_camera(path, info):
    matrices = {
        "camera_matrix": "k",
        "distortion_coefficients": "d",
        "rectification_matrix": "r",
        "projection_matrix": "p",
    }
    values = {name: {"data": getattr(info, field).tolist()} for name, field in matrices.items()}
    path.write_text(
        yaml.safe_dump(values | {"image_width": 1242, "image_height": 375, "distortion_model": info.distortion_model})
    )


def difference(found, wanted):
    return cv2.absdiff(found, wanted)[30:-30, 80:-80].mean()


@pytest.mark.parametrize("kind", ["bag", "folders", "side by side", "kitti"])
def test_raw_pairs_are_flagged_until_they_are_rectified(tmp_path, scenes, perception, kind):
    frame, source, calibration = scenes[1][0], tmp_path / "source", None
    messages = made_raw(frame_messages(frame, 10**9))
    views = [messages[f"{side}/image_rect"].data.reshape(frame.left.shape) for side in SIDES]
    infos = [messages[f"{side}/camera_info"] for side in SIDES]
    if kind == "bag":
        write_bag(source, [(10**9, messages)])
    elif kind == "side by side":
        write_image(source / "0.png", np.hstack(views))
        calibration = source
    for number, side, view, info in zip((2, 3), SIDES, views, infos, strict=True):
        if kind in ("folders", "kitti"):
            write_image(source / (side if kind == "folders" else f"image_0{number}/data") / "0.png", view)
        if kind == "kitti":
            values = {
                "K": info.k,
                "D": info.d,
                "R_rect": info.r,
                "P_rect": info.p,
                "S": (1242, 375),
                "S_rect": (1242, 375),
            }
            with (source / "calib_cam_to_cam.txt").open("a") as file:
                file.writelines(f"{key}_0{number}: {' '.join(map(str, row))}\n" for key, row in values.items())
        elif kind != "bag":
            write_camera(source / f"{side}.yaml", info)
    [raw], [rectified] = (open_stereo(source, Choices(None, calibration, rectify=wish)) for wish in (False, True))
    assert not perception.process(raw).verdict.trusted
    assert max(difference(rectified.left, frame.left), difference(rectified.right, frame.right)) < 1.5
    assert perception.process(rectified).verdict.trusted


def test_a_single_raw_camera_is_rectified_by_its_file(tmp_path, scenes, cli):
    frame = scenes[1][0]
    messages = made_raw(frame_messages(frame, 0), "equidistant")
    write_image(tmp_path / "frames/0.png", messages["left/image_rect"].data.reshape(frame.left.shape))
    write_camera(tmp_path / "camera.yaml", messages["left/camera_info"])
    [rectified] = open_lane(tmp_path / "frames", Choices(calibration=tmp_path / "camera.yaml", rectify=True))
    assert difference(rectified.image, frame.left) < 1.5
    assert "--calibration" in one_error(cli("lane", tmp_path / "frames", "--out", tmp_path / "out", "--rectify")[2])


def test_a_side_by_side_video_is_a_stereo_source(tmp_path, scenes, cli):
    video = cv2.VideoWriter(str(tmp_path / "drive.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (2484, 374))
    for frame, _ in scenes:
        video.write(np.hstack([frame.left, frame.right])[:374])
    video.release()
    write_rig(tmp_path / "calib.txt", scenes[0][0].rig)
    (tmp_path / "calib.txt").write_text((tmp_path / "calib.txt").read_text().replace(" 375", " 374"))
    assert "side by side, give --calibration" in one_error(cli("stereo", tmp_path / "drive.avi", "--out", tmp_path)[2])
    assert cli("convert", tmp_path / "drive.avi", tmp_path / "bag", "--calibration", tmp_path / "calib.txt")[0] == 0
    assert cli("stereo", tmp_path / "bag", "--out", tmp_path / "out")[0] == 0
    assert [(line["stamp_ns"], bool(line["objects"])) for line in lines_of(tmp_path / "out")] == [
        (index * 10**8, True) for index in range(4)
    ]


def test_the_lane_reads_the_left_views_of_a_kitti_folder(kitti, scenes):
    for frame, (original, _) in zip(open_lane(kitti), scenes, strict=True):
        assert frame.name == original.name
        assert np.array_equal(frame.image, original.left)


def test_a_tracking_sequence_has_its_labels(tmp_path, scenes):
    for name in ("image_02/0007/000000.png", "image_02/0007/000001.png", "label_02/x.png", "calib/x.png"):
        write_image(tmp_path / name, scenes[0][0].left[:8, :8])
    write_rig(tmp_path / "calib/0007.txt", scenes[0][0].rig)
    (tmp_path / "label_02/0007.txt").write_text("1 5 Car 1 0 -1.5 10 20 110 90 1.5 1.6 3.9 0 1.65 20 -1.5\r\n\r\n")
    labels = KittiFolder(tmp_path / "image_02/0007").labels()
    assert labels["000000"] == []
    assert [(car.kind, car.truncation, car.box.center[2]) for car in labels["000001"]] == [("car", 0.4, 20)]
