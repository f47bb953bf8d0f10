"""Input past a limit, damaged input, and interruptions."""

import resource
import signal
import struct
import subprocess
import sys
import time
import zlib
from contextlib import suppress

import numpy as np
import pytest
from helpers import lines_of, made_raw, one_error, read_bag
from hypothesis import given
from hypothesis import strategies as st
from rosbags.convert import convert
from test_sources import write_camera

from robust_perception import InputError, LanePerception
from robust_perception.frames import LaneFrame
from robust_perception.images import write_image
from robust_perception.messages.frames import frame_messages, message_stream
from robust_perception.messages.types import CAMERA_INFO, IMAGE, deserialise, serialise
from robust_perception.models import SHIPPED_LANE
from robust_perception.sources.bag_writer import write_bag
from robust_perception.sources.calibration import read_rectifier
from robust_perception.sources.decoders import PairDecoder
from robust_perception.sources.kitti import read_drives, read_split
from robust_perception.sources.kitti_labels import read_tracks
from robust_perception.sources.opening import open_lane
from robust_perception.sources.stamps import read_stamps

COMMAND = sys.executable, "-m", "robust_perception"
DAMAGE = st.tuples(
    st.floats(0, 1), st.integers(0, 8), st.binary(max_size=8) | st.text("-.e9 \n:[]{}&*,\t").map(str.encode)
)


def damaged(data, damage, within=None):
    place, length, junk = damage
    start = int(place * (within or len(data)))
    return data[:start] + junk + data[start + length :]


def capped(*arguments):
    """Runs the command with 1 GB for its data. Returns its one error."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    run = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, preexec_fn=cap, timeout=120)
    assert run.returncode == 1, run.stderr
    return one_error(run.stderr)


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def test_huge_files_and_lines_are_refused_under_a_memory_cap(kitti, tmp_path):
    huge, out = sparse(tmp_path / "huge.txt", 2**33), ("--out", tmp_path / "out", "--overwrite", "--no-report")
    assert "over the limit of 1 MB" in capped("stereo", kitti, *out, "--calibration", huge)
    assert "over the limit of 1024 MB" in capped("stereo", kitti, *out, "--model", huge)
    sparse(tmp_path / "label_data.json", 60 * 2**20)
    assert "line 1: over the limit of 65536 characters" in capped("lane", tmp_path, *out)


@pytest.mark.parametrize("fault", ["60000 pixels a side", "8 GB", "cut short"])
def test_a_huge_or_cut_image_is_one_error_and_the_rest_go_on(kitti, tmp_path, fault):
    path = kitti / "image_2/000020.png"
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 60000, 60000) + data[24:29]
    path.write_bytes(
        data[:5000] if fault == "cut short" else data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    )
    if fault == "8 GB":
        sparse(path, 2**33)
    cause = {"60000 pixels a side": "limit of 8192", "8 GB": "limit of 256 MB", "cut short": "damaged"}[fault]
    assert cause in capped("stereo", kitti, "--out", tmp_path / "out", "--no-report")
    assert [line["trusted"] for line in lines_of(tmp_path / "out")] == [True, False, True, True]


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_what_it_wrote(tmp_path, roads, interrupt):
    write_image(tmp_path / "frames/0.png", roads[0][0].image)
    for index in range(1, 5000):
        (tmp_path / f"frames/{index}.png").symlink_to("0.png")
    out = tmp_path / "out"
    command = *COMMAND, "lane", tmp_path / "frames", "--out", out, "--bag", tmp_path / "bag"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        while run.poll() is None and not ((out / "frames.jsonl").exists() and (out / "frames.jsonl").stat().st_size):
            time.sleep(0.01)
        run.send_signal(interrupt)
        assert (run.communicate(timeout=60)[1], run.returncode) == ("", 130)
    assert 0 < len(lines_of(out)) == len(read_bag(tmp_path / "bag")["/lane/verdict"]) < 5000
    assert "<figure" in (out / "report.html").read_text()


@pytest.fixture(scope="module")
def samples(tmp_path_factory, scenes):
    """A small, sound file for each reader, and the reader."""
    root, messages = tmp_path_factory.mktemp("samples"), made_raw(frame_messages(scenes[0][0], 0))
    write_camera(root / "camera.yaml", messages["left/camera_info"])
    write_bag(root / "bag", message_stream(LaneFrame("", None, np.full((4, 4, 3), k, np.uint8)) for k in range(3)))
    convert([root / "bag"], root / "ros1.bag", "sqlite3", 8, None, "file", None, None, (), (), (), ())
    convert([root / "bag"], root / "sqlite", "sqlite3", 8, None, "file", None, None, (), (), (), ())
    bags = (root / "ros1.bag", next(root.glob("bag/*.mcap")), next(root.glob("sqlite/*.db3")))
    return {
        "camera.yaml": ((root / "camera.yaml").read_bytes(), read_rectifier),
        "times.txt": (b"0.1\n2011-09-26 13:04:32.345808896\n", lambda path: read_stamps(path, ["0", "1"])),
        "drives.tsv": (b"frame\tdrive\n000001\t2011_09_26_drive_0005\n", lambda path: read_drives(path.parent)),
        "split.txt": (b"000001\n2\n", lambda path: read_split(path.parent, str(path), ["000001", "000002"])),
        "tracks.txt": (b"1 5 Car 1 0 -1.5 10 20 110 90 1.5 1.6 3.9 0 1.65 20 -1.5\n", read_tracks),
        **{f"a{bag.suffix}": (bag.read_bytes(), lambda path: list(open_lane(path))) for bag in bags},
    }


@pytest.mark.parametrize(
    "name", ["camera.yaml", "times.txt", "drives.tsv", "split.txt", "tracks.txt", "a.bag", "a.mcap", "a.db3"]
)
@given(damage=DAMAGE)
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path_factory, samples, name, damage):
    path, (data, read) = tmp_path_factory.mktemp("fuzz") / name, samples[name]
    path.write_bytes(damaged(data, damage))
    message = name
    try:
        read(path)
    except InputError as error:
        message = str(error)
    assert name in message


@given(damage=DAMAGE, topic=st.sampled_from(["left/camera_info", "right/image_rect"]), rectify=st.booleans())
def test_a_damaged_message_gives_a_verdict(scenes, perception, damage, topic, rectify):
    messages, kind = frame_messages(scenes[0][0], 0), CAMERA_INFO if "info" in topic else IMAGE
    data = serialise(messages[topic])
    with suppress(InputError):
        messages[topic] = deserialise(damaged(data, (damage[0], len(damage[2]), damage[2]), min(len(data), 400)), kind)
    images, infos = (
        [messages[f"{side}/{name}"] for side in ("left", "right")] for name in ("image_rect", "camera_info")
    )
    result = perception.process(PairDecoder(None, rectify)("", images, lambda: infos))
    assert result.processed or not result.verdict.trusted
    assert np.isfinite([item.center for item in result.objects]).all()


@given(place=st.floats(0, 1) | st.floats(0.99, 1), bit=st.integers(0, 7))
def test_a_model_with_a_flipped_bit_is_refused_or_answers_the_same(tmp_path_factory, lane, roads, place, bit):
    data, path = bytearray(SHIPPED_LANE.read_bytes()), tmp_path_factory.mktemp("model") / "flipped.onnx"
    data[int(place * (len(data) - 1))] ^= 1 << bit
    path.write_bytes(data)
    with suppress(InputError):
        flipped = LanePerception(path)
        assert (flipped.card, flipped(roads[0][0].image).center_px) == (lane.card, lane(roads[0][0].image).center_px)
