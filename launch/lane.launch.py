"""The lane node and, on request, a player and RViz."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import SetRemap

RESULTS = ("affordances", "path", "markers")
TOPICS = {"image": "image", "camera_info": "camera_info"} | {
    name: f"lane/{name}" for name in (*RESULTS, "verdict", "debug_image")
}


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument("epsilon", default_value="", description="Grey levels within which the bounds hold"),
        DeclareLaunchArgument("camera_height", default_value="", description="Metres, for metres and a path"),
        *(DeclareLaunchArgument(name, default_value=topic, description="Topic") for name, topic in TOPICS.items()),
    ]
    actions = [
        *(SetRemap(topic, LaunchConfiguration(name)) for name, topic in TOPICS.items()),
        *(SetRemap(f"lane/{name}/trusted", [LaunchConfiguration(name), "/trusted"]) for name in RESULTS),
        IncludeLaunchDescription(str(Path(__file__).with_name("common.launch.py"))),
    ]
    return LaunchDescription([*arguments, GroupAction(actions, launch_configurations={"task": "lane"})])
