import json

import numpy as np

KITTI_LEFT = [[721.5377, 0, 609.5593, 44.85728], [0, 721.5377, 172.854, 0.2163791], [0, 0, 1, 0.002745884]]
KITTI_RIGHT = [[721.5377, 0, 609.5593, -339.5242], [0, 721.5377, 172.854, 2.199936], [0, 0, 1, 0.002729905]]


def lines_of(folder):
    return [json.loads(line) for line in (folder / "frames.jsonl").read_text().splitlines()]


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
