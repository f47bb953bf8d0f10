"""The nodes and the player. The only code that imports rclpy."""
