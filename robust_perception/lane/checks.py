"""The lane verdict's checks, by name."""

TOLERANCE_PX = 10.0
"""In a frame 1280 pixels wide. Wider bounds are flagged; bounds this close to the label are certified."""

MAX_DOUBT_PX = 40.0
"""A quarter of a metre. Beyond it the network is torn between lines, and often wrong."""

CALIBRATED = ("unfamiliar",)
FLOORS = {"unfamiliar": 0.5}
"""Calibration never flags a frame that the network takes for a lane more likely than not."""

MEANINGS = {
    "half_width": "The widest bounds on the lane's centre, in pixels of a frame 1280 wide",
    "unfamiliar": "The chance that the frame shows no lane like those in training",
    "lane_doubt": "The spread of the network's belief about the vaguer marking, in pixels",
    "frozen_stream": "Seconds for which the picture has repeated",
    "off_ground": "With this camera's height and pitch, the lane tapers or is not 2.3 to 5 m wide",
}
