"""Transforms as a robot publishes them."""

from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

# Roll, pitch and yaw of an optical frame in a frame with x forward and z up.
OPTICAL = (-1.5707963267948966, 0.0, -1.5707963267948966)


def link(parent, child, stamp, shift, turn=(0, 0, 0)):
    return TransformStamped(
        header=Header(frame_id=parent, stamp=Time(seconds=float(stamp)).to_msg()),
        child_frame_id=child,
        transform=Transform(
            translation=Vector3(**dict(zip("xyz", map(float, shift), strict=True))),
            rotation=Quaternion(**dict(zip("xyzw", Rotation.from_euler("xyz", turn).as_quat().tolist(), strict=True))),
        ),
    )
