"""A simulated robot, for a Python that has ROS 2. It prints what it senses as JSON Lines.

It turns as `cmd_vel` says, and reports its turning on `odom`, and as a raw gyroscope on `imu`.
"""

import json
import math
import time
from contextlib import suppress

import rclpy
from geometry_msgs.msg import PoseArray, Twist
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import Imu
from visualization_msgs.msg import MarkerArray


class Robot(Node):
    def __init__(self):
        super().__init__("robot")
        self.yaw, self.turning, self.time_s, self.seen = 0.0, 0.0, time.time(), {}
        self.odom = self.create_publisher(Odometry, "odom", 10)
        self.imu = self.create_publisher(Imu, "imu", 10)
        self.create_subscription(Twist, "cmd_vel", self.drive, 10)
        self.create_subscription(PoseArray, "rtloc/directions", self.directions, 10)
        self.create_subscription(MarkerArray, "rtloc/markers", self.markers, 10)
        self.create_timer(0.04, self.move)

    def drive(self, twist):
        self.turning = twist.angular.z

    def directions(self, message):
        turns = [pose.orientation for pose in message.poses]
        self.seen["directions"] = [[q.x, q.y, q.z, q.w] for q in turns]
        self.seen["frame"] = message.header.frame_id

    def markers(self, message):
        self.seen["names"] = {
            each.text: [getattr(each.pose.position, axis) for axis in "xyz"]
            for each in message.markers
            if each.text
        }

    def move(self):
        now = self.get_clock().now()
        self.yaw += self.turning * (now.nanoseconds / 1e9 - self.time_s)
        self.time_s = now.nanoseconds / 1e9
        odometry, imu = Odometry(), Imu()
        odometry.header.stamp = imu.header.stamp = now.to_msg()
        q = odometry.pose.pose.orientation
        q.z, q.w = math.sin(self.yaw / 2), math.cos(self.yaw / 2)
        imu.orientation_covariance[0], imu.angular_velocity.z = -1, self.turning
        self.odom.publish(odometry)
        self.imu.publish(imu)
        state = {"yaw_deg": math.degrees(self.yaw), "turning": self.turning}
        print(json.dumps(state | self.seen), flush=True)


if __name__ == "__main__":
    rclpy.init()
    with suppress(ExternalShutdownException):
        rclpy.spin(Robot())
