"""The stereo verdict's checks, by name."""

FIXED_TOLERANCES = {"blank_view": 0.6, "exposure_gap": 0.8, "identical_views": 0.9, "row_offset": 1.5}
"""Far from anything that a working rig gives."""

CALIBRATED = (
    "left_right_distance",
    "left_right_window",
    "left_right_object",
    "view_mismatch",
    "local_mismatch",
)

MEANINGS = {
    "left_right_distance": "How far the two views' detection scores lie apart, on average",
    "left_right_window": "The same, in the worst 56x40 px window",
    "left_right_object": "The same, on the worst detected object",
    "view_mismatch": "How unlike the two views are, once aligned",
    "local_mismatch": "Detail that only one view has, in the worst tile",
    "blank_view": "Lack of contrast in the flatter view",
    "exposure_gap": "How much brighter one view is than the other",
    "identical_views": "Likeness of the views without any disparity",
    "row_offset": "Rows by which the views are out of line",
    "too_many_objects": "Score of the best object that there was no room for",
    "frozen_view": "One view repeats while the other moves on",
    "frozen_stream": "Seconds for which both views have repeated",
}
