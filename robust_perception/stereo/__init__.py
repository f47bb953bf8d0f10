"""A rectified pair in; 3D detections and a verdict out. Knows nothing of ROS or of data sets."""
