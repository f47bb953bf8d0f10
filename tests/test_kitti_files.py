import contextlib
import shutil

import numpy as np
import pytest
from helpers import KITTI_LEFT, KITTI_RIGHT
from hypothesis import given
from hypothesis import strategies as st

from robust_perception import InputError, StereoRig
from robust_perception.frames import BadFrame
from robust_perception.images import write_image
from robust_perception.sources.calibration import read_rig
from robust_perception.sources.kitti_labels import KittiObject, read_objects, write_objects
from robust_perception.sources.opening import Choices, open_stereo
from robust_perception.stereo.result import Detection

LEFT, RIGHT = (" ".join(f"{value:e}" for value in np.ravel(matrix)) for matrix in (KITTI_LEFT, KITTI_RIGHT))
DIALECTS = {
    "object": f"P2: {LEFT}\nP3: {RIGHT}\nR0_rect: 1 0 0 0 1 0 0 0 1\n",
    "tracking": f"P2 {LEFT}  \nP3 {RIGHT}  \nR_rect 1 0 0 0 1 0 0 0 1\n",
    "raw": f"calib_time: 09-Jan-2012 13:57:47\nP_rect_02: {LEFT}\nP_rect_03: {RIGHT}\n",
}
SAVINGS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
    "lower case": str.lower,
    "tabs": lambda text: text.replace(" ", "\t"),
}
LABEL = "Car 0.00 0 0.30 500 170 640 230 1.5 1.6 3.9 0 1.65 20 0.3\n"


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_rig(tmp_path, dialect, saving):
    (tmp_path / "calib.txt").write_bytes(SAVINGS[saving](DIALECTS[dialect]).encode())
    rig = read_rig(tmp_path / "calib.txt")
    np.testing.assert_allclose([rig.p_left, rig.p_right], [KITTI_LEFT, KITTI_RIGHT])


def test_ros_camera_files_give_the_same_rig(tmp_path):
    for side, matrix in (("left", KITTI_LEFT), ("right", KITTI_RIGHT)):
        text = f"image_width: 1242\nimage_height: 375\nprojection_matrix:\n  data: {np.ravel(matrix).tolist()}\n"
        (tmp_path / f"{side}.yaml").write_text(text)
    for path in (tmp_path, tmp_path / "left.yaml", tmp_path / "right.yaml"):
        rig = read_rig(path)
        assert (rig.size, rig.baseline) == ((1242, 375), pytest.approx(0.5327, abs=1e-4))


def test_a_missing_key_names_the_file_and_the_key(tmp_path):
    (tmp_path / "calib.txt").write_text(f"P2: {LEFT}\n")
    with pytest.raises(InputError, match=r"calib.txt: the key P3 or P_rect_03 is missing"):
        read_rig(tmp_path / "calib.txt")


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_label_moves_to_the_left_camera_and_back(tmp_path, saving):
    rig = StereoRig.from_projections(KITTI_LEFT, KITTI_RIGHT)
    (tmp_path / "label.txt").write_bytes(SAVINGS[saving](LABEL).encode())
    [label] = read_objects(tmp_path / "label.txt")
    box = label.box_in(rig)
    np.testing.assert_allclose(box.center, (0.06, 0.9, 20), atol=0.004)
    assert box.size == (3.9, 1.6, 1.5)

    found = Detection(box.center, box.size, box.yaw, "car", 0.5, label.box2d, True)
    write_objects(tmp_path / "result.txt", [KittiObject.from_detection(found, rig)])
    kind, *values = (tmp_path / "result.txt").read_text().split()
    assert kind == "Car"
    np.testing.assert_allclose(np.float64(values[2:-1]), np.float64(LABEL.split()[3:]), atol=0.004)


@given(st.sampled_from([LABEL, *DIALECTS.values()]), st.integers(0, 300), st.integers(0, 9), st.binary(max_size=6))
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path_factory, text, start, length, junk):
    path = tmp_path_factory.getbasetemp() / "damaged.txt"
    path.write_bytes(text.encode()[:start] + junk + text.encode()[start + length :])
    with contextlib.suppress(InputError):
        if text == LABEL:
            assert all(np.isfinite(item.box.corners).all() for item in read_objects(path))
        else:
            assert 0 < read_rig(path).baseline <= 5


def make_sequence(left, right, names=("0000000000.png", "0000000001.JPG")):
    for folder, grey in ((left, 10), (right, 20)):
        for name in names:
            write_image(folder / name, np.full((375, 1242, 3), grey, np.uint8))
        (folder / ".DS_Store").write_bytes(b"junk")
        (folder / "._0000000000.png").write_bytes(b"junk")


def test_a_raw_drive_has_its_stamps(tmp_path):
    drive = tmp_path / "2011_09_26" / "2011_09_26_drive_0005_sync"
    make_sequence(drive / "image_02/data", drive / "image_03/data")
    (drive.parent / "calib_cam_to_cam.txt").write_text(DIALECTS["raw"])
    (drive / "image_02/timestamps.txt").write_text("2011-09-26 13:04:32.345808896\n2011-09-26 13:04:32.449188864\n")
    for path in (drive, drive.parent, tmp_path):
        frames = list(open_stereo(path))
        assert [frame.stamp_ns for frame in frames] == [1317042272345808896, 1317042272449188864]
        assert [(frame.left[0, 0, 0], frame.right[0, 0, 0]) for frame in frames] == [(10, 20)] * 2


def test_odometry_and_tracking_sequences(tmp_path):
    make_sequence(tmp_path / "04/image_2", tmp_path / "04/image_3")
    (tmp_path / "04/calib.txt").write_text(DIALECTS["object"])
    (tmp_path / "04/times.txt").write_text("0.000000e+00\n1.037359e-01\n")
    assert [frame.stamp_ns for frame in open_stereo(tmp_path / "04")] == [0, 103735900]

    root = tmp_path / "tracking"
    for sequence in ("0003", "0004"):
        make_sequence(root / "image_02" / sequence, root / "image_03" / sequence)
    (root / "calib").mkdir()
    (root / "calib/0003.txt").write_text(DIALECTS["tracking"])
    assert [frame.stamp_ns for frame in open_stereo(root / "image_02/0003")] == [0, 10**8]
    with pytest.raises(InputError, match="give one of them: 0003, 0004"):
        open_stereo(root)


def test_a_split_keeps_its_order_and_misses_nothing(kitti):
    (kitti.parent / "ImageSets").mkdir()
    (kitti.parent / "ImageSets/val.txt").write_text("000040\r\n\r\n20\r\n000999\r\n")
    frames = list(open_stereo(kitti.parent, Choices("val")))
    assert [(frame.name, isinstance(frame, BadFrame)) for frame in frames] == [
        ("000040", False),
        ("000020", False),
        ("000999", True),
    ]
    with pytest.raises(InputError, match="the splits are: val"):
        open_stereo(kitti, Choices("test"))


def test_a_folder_without_calibration_says_how_to_give_one(kitti, tmp_path):
    shutil.move(kitti / "calib", tmp_path)
    with pytest.raises(InputError, match="--calibration"):
        open_stereo(kitti)
    assert next(
        iter(open_stereo(kitti, Choices(calibration=tmp_path / "calib/000000.txt")))
    ).rig.baseline == pytest.approx(0.54)
