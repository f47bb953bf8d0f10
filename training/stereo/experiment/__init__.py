"""`experiment stereo`: the SmoothStereo paper's two tables, and the monitor's."""
