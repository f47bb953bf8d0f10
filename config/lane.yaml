# The lane node's parameters, at their defaults. Copy it, and give the copy as params_file:=.
/**:
  ros__parameters:
    epsilon: 1.0
    threads: 0
    queue_size: 4
    camera_height: 0.0  # metres; above 0, the node gives metres and a path
    ground_frame: camera_ground
    # camera_pitch: 0.11  # radians below level
    rectify: false
    autostart: true
    tolerance: 1.0
    error_after: 5
    record_seconds: 2.0
    record_budget_mb: 2000.0
    # record_dir: /path/to/flagged
    # model: /path/to/lane.onnx
    # calibration: /path/to/camera.yaml
