#!/usr/bin/env python3
"""A ROS 2 node that turns a robot to face the last voice or clap (docs/robot.md).

A clap is over long before the robot has turned, so the goal is kept as a yaw of the odometry.
"""

import math
from collections import deque
from contextlib import suppress

import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

GAIN_PER_S = 3.0
FASTEST_RAD_S = 1.5
CLOSE_RAD = math.radians(2)


def yaw_of(q):
    return math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y**2 + q.z**2))


def seconds(header):
    return header.stamp.sec + header.stamp.nanosec / 1e9


class TurnToSound(Node):
    def __init__(self):
        super().__init__("turn_to_sound")
        self.yaws = deque(maxlen=200)  # recent (time, yaw)
        self.goal = None
        self.wheels = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(PoseStamped, "rtloc/target", self.hear, 10)
        self.create_subscription(Odometry, "odom", self.steer, qos_profile_sensor_data)

    def hear(self, target):
        if self.yaws:  # the target is relative to where the robot faced when it was heard
            _, yaw = min(self.yaws, key=lambda each: abs(each[0] - seconds(target.header)))
            self.goal = yaw + yaw_of(target.pose.orientation)

    def steer(self, odometry):
        yaw = yaw_of(odometry.pose.pose.orientation)
        self.yaws.append((seconds(odometry.header), yaw))
        if self.goal is None:
            return
        error, twist = math.remainder(self.goal - yaw, math.tau), Twist()
        if abs(error) < CLOSE_RAD:
            self.goal = None
        else:
            twist.angular.z = max(-FASTEST_RAD_S, min(GAIN_PER_S * error, FASTEST_RAD_S))
        self.wheels.publish(twist)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(TurnToSound())
