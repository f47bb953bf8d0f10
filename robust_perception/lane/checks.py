"""The lane verdict's checks, by name."""

TOLERANCE_PX = 10.0
"""In a frame 1280 pixels wide. Wider bounds are flagged; bounds this close to the label are certified."""

LINE_TOLERANCE_PX = 30.0
"""For the centre at the other rows, which fewer markings pin down."""
MAX_DOUBT_PX = 40.0
"""A quarter of a metre. Beyond it the network is torn between lines, and often wrong."""

FIXED_TOLERANCES = {"half_width": TOLERANCE_PX, "line_half_width": LINE_TOLERANCE_PX, "lane_doubt": MAX_DOUBT_PX}
"""These say how sure the model is, and nothing against the frame."""
CALIBRATED = ("unfamiliar",)
FLOORS = {"unfamiliar": 0.5}
"""Calibration never flags a frame that the network takes for a lane more likely than not."""

MEANINGS = {
    "half_width": "Half the width of the bounds on the centre, in pixels of a frame 1280 wide",
    "line_half_width": "The same, at the worst of the five rows",
    "unfamiliar": "The chance that the frame shows no lane like those in training",
    "lane_doubt": "The spread of the network's belief about the vaguer marking, in pixels",
    "frozen_stream": "Seconds for which the picture has repeated",
    "off_ground": "With this camera's height and pitch, the lane tapers or is not 2.3 to 5 m wide",
}
