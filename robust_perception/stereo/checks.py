"""The stereo verdict's checks, by name."""

FIXED_TOLERANCES = {
    "blank_view": 0.6,
    "exposure_gap": 0.8,
    "identical_views": 0.8,
    "row_offset": 1.5,
    "blurred_view": 0.83,
    "covered_view": 0.4,
    "upside_down": 0.9,
    "scale_mismatch": 0.4,
}
"""Far from anything that a working rig gives."""

PATTERN_CHECKS = ("attack_pattern", "local_attack_pattern")
"""Only a model that went through the training method `monitor` has these."""

CALIBRATED = (
    *PATTERN_CHECKS,
    "left_right_distance",
    "left_right_window",
    "left_right_object",
    "lone_object",
    "view_mismatch",
    "local_mismatch",
)

FLOORS = {"lone_object": 0.65, "attack_pattern": 0.33, "local_attack_pattern": 1.8}
"""A pole or a bush often hides a doubtful object from one view; only a clear one is a fault. And JPEG
smooths a sensor's grain away, so tolerances from compressed frames alone would flag lossless ones."""

MEANINGS = {
    "left_right_distance": "How far the two views' detection scores lie apart, on average",
    "left_right_window": "The same, in the worst 56x40 px window",
    "left_right_object": "The same, on the worst detected object",
    "lone_object": "Score of the clearest object that only one view shows",
    "attack_pattern": "Evidence of the fine pattern that a gradient attack leaves, in the worse view",
    "local_attack_pattern": "The same, in the worst 72x56 px window",
    "view_mismatch": "How unlike the two views are, once aligned",
    "local_mismatch": "Detail that only one view has, in the worst tile",
    "blank_view": "Lack of contrast in the flatter view",
    "exposure_gap": "How much brighter one view is than the other",
    "identical_views": "Likeness of the views at any single disparity",
    "blurred_view": "Lack of sharp edges in the softer view",
    "covered_view": "Share of the ground that shows nothing at all",
    "upside_down": "Disparity at the top of the picture, over that at the bottom",
    "scale_mismatch": "How far the cars' stereo depth is from what their apparent size says",
    "row_offset": "Rows by which the views are out of line",
    "too_many_objects": "Score of the best object that there was no room for",
    "frozen_view": "One view repeats while the other moves on",
    "frozen_stream": "Seconds for which both views have repeated",
}
