# Gazebo's RGB-D camera through ros_gz_bridge.
/**:
  ros__parameters:
    use_sim_time: true
    frame_axes: x_forward
    rgb:
      topic: rgbd_camera/image
    depth:
      topic: rgbd_camera/depth_image
