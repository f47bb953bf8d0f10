# The lane node's parameters, at their defaults. Copy it, and give the copy as params_file:=.
/**:
  ros__parameters:
    epsilon: 1.0
    threads: 0
    queue_size: 4
    camera_height: 0.0  # metres; above 0, the node gives metres and a path
    ground_frame: camera_ground
    # camera_pitch: 0.11  # radians below level
    # model: /path/to/lane.onnx
    # calibration: /path/to/camera.yaml
