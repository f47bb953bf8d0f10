"""The stereo node and, on request, a player and RViz."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, SetEnvironmentVariable, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import (
    EnvironmentVariable,
    EqualsSubstitution,
    LaunchConfiguration,
    NotEqualsSubstitution,
    PathJoinSubstitution,
)
from launch_ros.actions import Node, PushRosNamespace, SetParameter, SetParametersFromFile, SetRemap
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

PACKAGE = "robust_perception"
PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
INPUTS = {
    "left_image": "left/image_rect",
    "right_image": "right/image_rect",
    "left_info": "left/camera_info",
    "right_info": "right/camera_info",
}
OUTPUTS = {name: f"stereo/{name}" for name in ("detections", "markers", "verdict", "debug_image")}
PRESETS = {
    "none": INPUTS,
    "kitti": {
        "left_image": "/kitti/camera_color_left/image_raw",
        "right_image": "/kitti/camera_color_right/image_raw",
        "left_info": "/kitti/camera_color_left/camera_info",
        "right_info": "/kitti/camera_color_right/camera_info",
    },
}
PARAMETERS = {
    "model": "Model file, in place of the shipped one",
    "device": "auto, cpu or cuda",
    "calibration": "Calibration file, in place of CameraInfo",
}


def config(name: str) -> PathJoinSubstitution:
    return PathJoinSubstitution([FindPackageShare(PACKAGE), "config", name])


def given(name: str) -> IfCondition:
    return IfCondition(NotEqualsSubstitution(LaunchConfiguration(name), ""))


def generate_launch_description() -> LaunchDescription:
    arguments = [
        *(DeclareLaunchArgument(name, default_value="", description=text) for name, text in PARAMETERS.items()),
        DeclareLaunchArgument("namespace", default_value="", description="Namespace of the nodes and topics"),
        DeclareLaunchArgument("params_file", default_value=config("stereo.yaml"), description="Node parameters"),
        DeclareLaunchArgument("source", default_value="", description="A folder or bag to play as well"),
        DeclareLaunchArgument("rviz", default_value="false", description="Start RViz as well"),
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
        *(
            DeclareLaunchArgument(name, default_value=topic, description="Output topic")
            for name, topic in OUTPUTS.items()
        ),
    ]
    actions = [
        SetEnvironmentVariable(PROFILE, EnvironmentVariable(PROFILE, default_value=config("fastdds.xml"))),
        PushRosNamespace(LaunchConfiguration("namespace")),
        *(SetRemap(topic, LaunchConfiguration(name)) for name, topic in (INPUTS | OUTPUTS).items()),
        *(
            SetRemap(f"{OUTPUTS[name]}/trusted", [LaunchConfiguration(name), "/trusted"])
            for name in ("detections", "markers")
        ),
        SetParametersFromFile(LaunchConfiguration("params_file")),
        *(
            SetParameter(name, ParameterValue(LaunchConfiguration(name), value_type=str), condition=given(name))
            for name in PARAMETERS
        ),
        Node(package=PACKAGE, executable="stereo_node", output="screen", on_exit=Shutdown()),
        Node(
            package=PACKAGE,
            executable="robust-perception",
            arguments=["play", LaunchConfiguration("source"), "--wait", "60"],
            output="screen",
            condition=given("source"),
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", config("stereo.rviz")],
            condition=IfCondition(LaunchConfiguration("rviz")),
        ),
    ]
    return LaunchDescription([*arguments, GroupAction(actions)])
