"""A ROS 2 node: sources as standard messages, and a robot's turning as the topic `pose`.

ROS has x ahead, y to the left and z up, and yaw runs anticlockwise (REP 103). So yaw = −theta.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import rclpy
from geometry_msgs.msg import Point, PoseArray, PoseStamped, Quaternion, Vector3
from geometry_msgs.msg import Pose as RosPose
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from sensor_msgs.msg import Imu
from std_msgs.msg import ColorRGBA, Header, String
from visualization_msgs.msg import Marker, MarkerArray

from rtloc.angles import wrap_deg
from rtloc.bridge.feed import Update, towards
from rtloc.errors import InputError
from rtloc.messages import Audio, Pose, Source

QUEUE = 10
ARROW_M = 1.0  # the length of an arrow to a source that has no range
MARKER_S = 15.0  # longer than the slowest updates; after it RViz forgets a bridge that has died
OLDEST_S = 2.0  # a greater age means that two clocks disagree


@contextmanager
def running(namespace: str | None) -> Iterator[Node]:
    """The node `rtloc`, whose callbacks run in a thread of their own."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        with _naming("--namespace", namespace):
            node = rclpy.create_node("rtloc", namespace=namespace)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        stopping = threading.Event()

        def spin() -> None:
            while not stopping.is_set():
                executor.spin_once(0.1)

        (spinner := threading.Thread(target=spin, daemon=True)).start()
        try:
            yield node
        finally:
            stopping.set()
            spinner.join()
    finally:
        rclpy.try_shutdown()


def publish(node: Node, messages: Iterable[Update | Audio | None], frame_id: str) -> None:
    """Publish each update in `frame_id`, which turns with the robot."""
    directions = node.create_publisher(PoseArray, "~/directions", QUEUE)
    target = node.create_publisher(PoseStamped, "~/target", QUEUE)
    markers = node.create_publisher(MarkerArray, "~/markers", QUEUE)
    text = node.create_publisher(String, "~/estimate", QUEUE)
    for update in messages:
        if not isinstance(update, Update):
            header = _header(node, frame_id, None)
            markers.publish(MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)]))
            continue
        estimate = update.estimate
        header, heading_deg = _header(node, frame_id, estimate.unix_s), estimate.heading_deg or 0.0
        poses = [_pointing(source, heading_deg) for source in update.active]
        directions.publish(PoseArray(header=header, poses=poses))
        if newest := _newest(update.active):
            target.publish(PoseStamped(header=header, pose=_pointing(newest, heading_deg)))
        drawn = [each for s in estimate.sources for each in _markers(s, heading_deg, header)]
        clear = Marker(header=header, action=Marker.DELETEALL)
        markers.publish(MarkerArray(markers=[clear, *drawn]))
        text.publish(String(data=msgspec.json.encode(estimate).decode()))


class Heading:
    """Calls `send` with a pose for each message of an odometry or an IMU topic."""

    def __init__(self, node: Node, send: Callable[[Pose], None]) -> None:
        self._node, self._send = node, send
        self._yaw, self._stamp_s = 0.0, math.nan

    def follow_odometry(self, topic: str) -> None:
        with _naming("--odom", topic):
            self._node.create_subscription(Odometry, topic, self._odometry, qos_profile_sensor_data)

    def follow_imu(self, topic: str) -> None:
        with _naming("--imu", topic):
            self._node.create_subscription(Imu, topic, self._imu, qos_profile_sensor_data)

    def _odometry(self, message: Odometry) -> None:
        self._tell(_yaw(message.pose.pose.orientation), message.header)

    def _imu(self, message: Imu) -> None:
        """A raw IMU gives no orientation, and says so in this way. Its turns are then summed."""
        stamp_s, q = Time.from_msg(message.header.stamp).nanoseconds / 1e9, message.orientation
        turn = message.angular_velocity.z * (step_s := stamp_s - self._stamp_s)
        if message.orientation_covariance[0] != -1 and any((q.x, q.y, q.z, q.w)):
            self._yaw = _yaw(q)
        elif 0 < step_s < OLDEST_S and math.isfinite(turn):
            self._yaw += turn
        self._stamp_s = stamp_s
        self._tell(self._yaw, message.header)

    def _tell(self, yaw: float, header: Header) -> None:
        now_ns = self._node.get_clock().now().nanoseconds
        age_s = (now_ns - Time.from_msg(header.stamp).nanoseconds) / 1e9
        if math.isfinite(yaw):
            unix_s = time.time() - age_s if 0 <= age_s < OLDEST_S else None
            self._send(Pose(heading_deg=wrap_deg(-math.degrees(yaw)), unix_s=unix_s))


@contextmanager
def _naming(flag: str, name: str | None) -> Iterator[None]:
    try:
        yield
    except rclpy.exceptions.NameValidationException:
        raise InputError(
            f"{flag} is {name!r}, which is no ROS name; use letters, digits, _ and /"
        ) from None


def _header(node: Node, frame_id: str, unix_s: float | None) -> Header:
    age_s = 0.0 if unix_s is None else time.time() - unix_s
    now_ns = node.get_clock().now().nanoseconds - round(1e9 * age_s) * (0 < age_s < OLDEST_S)
    return Header(stamp=Time(nanoseconds=now_ns).to_msg(), frame_id=frame_id)


def _newest(sources: list[Source]) -> Source | None:
    """The voice or clap that began last. A steady source, such as a fan, is no one calling."""
    calling = [source for source in sources if source.kind != "steady"]
    return max(calling, key=lambda source: (source.onset_s or 0, source.id), default=None)


def _yaw(q: Any) -> float:
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)


def _pointing(source: Source, heading_deg: float) -> RosPose:
    """A pose at the origin whose x axis points at the source: a yaw, and then a pitch."""
    yaw = math.radians(wrap_deg(heading_deg - source.theta_deg))
    pitch = -math.radians(source.elevation_deg or 0.0)
    (cy, sy), (cp, sp) = ((math.cos(angle / 2), math.sin(angle / 2)) for angle in (yaw, pitch))
    return RosPose(orientation=Quaternion(x=-sy * sp, y=cy * sp, z=sy * cp, w=cy * cp))


def _markers(source: Source, heading_deg: float, header: Header) -> Iterator[Marker]:
    """An arrow and a name, and a ball where the range is known. They are faint during a pause."""
    right, ahead, up = towards(source, heading_deg)
    length_m = source.range_m or ARROW_M
    tip = RosPose(position=Point(x=length_m * ahead, y=-length_m * right, z=length_m * up))
    parts = [
        ("arrows", Marker.ARROW, _pointing(source, heading_deg), (length_m, 0.03, 0.03)),
        ("names", Marker.TEXT_VIEW_FACING, tip, (0.0, 0.0, 0.15)),
        *[("places", Marker.SPHERE, tip, (0.1, 0.1, 0.1))] * bool(source.range_m),
    ]
    for namespace, shape, pose, (x, y, z) in parts:
        is_name = shape == Marker.TEXT_VIEW_FACING
        yield Marker(
            header=header,
            ns=namespace,
            id=source.id % 2**31,
            type=shape,
            pose=pose,
            scale=Vector3(x=x, y=y, z=z),
            color=ColorRGBA(r=1.0, g=0.6, b=float(is_name), a=1.0 if source.active else 0.3),
            lifetime=Duration(seconds=MARKER_S).to_msg(),
            text=(source.label or str(source.id)) * is_name,
        )
