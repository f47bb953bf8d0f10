"""The lane node and, on request, a player and RViz."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.conditions import IfCondition
from launch.substitutions import EqualsSubstitution, LaunchConfiguration
from launch_ros.actions import SetRemap

RESULTS = ("affordances", "path", "markers")
INPUTS = {"image": "image", "camera_info": "camera_info"}
OUTPUTS = {name: f"lane/{name}" for name in (*RESULTS, "verdict", "debug_image")}
PRESETS = {
    "none": INPUTS,
    "kitti": {"image": "/kitti/camera_color_left/image_raw", "camera_info": "/kitti/camera_color_left/camera_info"},
    "zed": {"image": "/zed/zed_node/rgb/color/rect/image", "camera_info": "/zed/zed_node/rgb/color/rect/camera_info"},
    "zed_older": {"image": "/zed/zed_node/rgb/image_rect_color", "camera_info": "/zed/zed_node/rgb/camera_info"},
    "realsense": {"image": "/camera/camera/color/image_raw", "camera_info": "/camera/camera/color/camera_info"},
}


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument("epsilon", default_value="", description="Grey levels within which the bounds hold"),
        DeclareLaunchArgument("camera_height", default_value="", description="Metres, for metres and a path"),
        DeclareLaunchArgument("preset", default_value="none", choices=list(PRESETS), description="Input topic names"),
        *(
            DeclareLaunchArgument(
                name,
                default_value=topic,
                description="Input topic, in place of the preset's",
                condition=IfCondition(EqualsSubstitution(LaunchConfiguration("preset"), preset)),
            )
            for preset, topics in PRESETS.items()
            for name, topic in topics.items()
        ),
        *(DeclareLaunchArgument(name, default_value=topic, description="Topic") for name, topic in OUTPUTS.items()),
    ]
    actions = [
        *(SetRemap(topic, LaunchConfiguration(name)) for name, topic in (INPUTS | OUTPUTS).items()),
        *(SetRemap(f"lane/{name}/trusted", [LaunchConfiguration(name), "/trusted"]) for name in RESULTS),
        IncludeLaunchDescription(str(Path(__file__).with_name("common.launch.py"))),
    ]
    return LaunchDescription([*arguments, GroupAction(actions, launch_configurations={"task": "lane"})])
