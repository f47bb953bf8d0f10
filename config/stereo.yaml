# The stereo node's parameters, at their defaults. Copy it, and give the copy as params_file:=.
/**:
  ros__parameters:
    device: auto
    threads: 0
    queue_size: 2
    max_gap_ms: 5.0
    # model: /path/to/stereo.onnx
    # calibration: /path/to/calib_cam_to_cam.txt
