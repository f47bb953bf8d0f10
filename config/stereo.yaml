# The stereo node's parameters, at their defaults. Copy it, and give the copy as params_file:=.
/**:
  ros__parameters:
    device: auto
    threads: 0
    queue_size: 2
    max_gap_ms: 5.0
    rectify: false
    autostart: true
    tolerance: 1.0
    error_after: 5
    record_seconds: 2.0
    record_budget_mb: 2000.0
    # record_dir: /path/to/flagged
    # model: /path/to/stereo.onnx
    # calibration: /path/to/calib_cam_to_cam.txt
