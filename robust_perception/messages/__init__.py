"""ROS messages, built once as rosbags types. Their bytes go to a bag or to rclpy alike.

Filling rclpy's own classes is slow for images, and corrupts a NumPy scalar without a word.
"""
