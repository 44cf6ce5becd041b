"""Real ROS 2 nodes, in the Python that RTLOC_ROS_PYTHON names, or else in this one."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rtloc.cli.bridge import ros2
from rtloc.errors import InputError
from rtloc.messages import Pose
from rtloc.service.subscriber import Subscriber
from tests.bridge.speaker import estimate, scene, source, speaking
from tests.daemon import PATIENCE_S, free_address
from tests.hw.reading import collect

ROOT = Path(__file__).parents[2]
PYTHON = os.environ.get("RTLOC_ROS_PYTHON", sys.executable)
PRIVATE = {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_LOCALHOST_ONLY": "1",
    "ROS_DOMAIN_ID": str(1 + os.getpid() % 100),
    "PYTHONPATH": str(ROOT),
}


@pytest.fixture
def start(tmp_path):
    if subprocess.run([PYTHON, "-c", "import rclpy"], capture_output=True).returncode:
        pytest.skip("ROS 2 is not installed; set RTLOC_ROS_PYTHON (docs/robot.md)")
    env = os.environ | PRIVATE | {"ROS_HOME": str(tmp_path)}
    with ExitStack() as held:

        def start(*arguments):
            process = subprocess.Popen([PYTHON, *arguments], env=env, stdout=subprocess.PIPE)
            held.enter_context(process)
            held.callback(process.kill)  # a spinning node now and then misses SIGTERM
            return process

        yield start


@pytest.mark.parametrize("sensor", ["odom", "imu"])
def test_the_recipes_robot_turns_to_a_voice_and_not_to_a_fan(start, sensor):
    voice = source(1, 60, -40, elevation_deg=30, range_m=2.0, kind="varying", label="Ann")
    fan, headings_deg = source(2, -90, -20, kind="steady"), []

    def messages_at(time_s):
        """As a daemon does: bearings in the world's frame, with the heading that it was told."""
        while received := poses.receive_from(0):
            headings_deg.append(received.message.heading_deg)
        return [scene(), *(estimate(voice, fan, heading_deg=deg) for deg in headings_deg[-1:])]

    def faces_the_voice(got):
        return got[-1].get("names") and not got[-1]["turning"] and abs(got[-1]["yaw_deg"] + 60) < 3

    pose_address = free_address()
    with Subscriber([pose_address], {"pose": Pose}) as poses, speaking(messages_at) as address:
        flags = f"--{sensor}", sensor, "--pose", pose_address, "--frame", "mics"
        bridge = start("-m", "rtloc", "bridge", "ros2", address, *flags)
        start(ROOT / "examples/turn_to_sound.py")
        states = map(json.loads, start(ROOT / "tests/bridge/robot.py").stdout)
        collect(states, faces_the_voice, patience_s=120)
        state = collect(states, lambda got: len(got) > 10 and faces_the_voice(got))[-1]
        bridge.terminate()
        assert bridge.wait(PATIENCE_S) == 0
    assert headings_deg[-1] == pytest.approx(60, abs=4)
    assert state["frame"] == "mics"
    # x is ahead and y is to the left. The fan, which is louder, is 150° round to the left.
    towards = np.array([[-0.866, 0.5, 0], [0.866, 0, 0.5]])
    assert Rotation.from_quat(state["directions"]).apply([1, 0, 0]) == pytest.approx(
        towards, abs=0.1
    )
    assert np.array([state["names"]["2"], state["names"]["Ann"]]) == pytest.approx(
        towards * [[1], [2]], abs=0.2
    )


def test_a_python_without_ros_gets_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(InputError, match=r"source its setup\.bash"):
        ros2(keys=None, config=None)
