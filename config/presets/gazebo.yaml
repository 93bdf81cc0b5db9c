# Gazebo's RGB-D camera through ros_gz_bridge.
/**:
  ros__parameters:
    use_sim_time: true
    rgb:
      topic: /rgbd_camera/image
    depth:
      topic: /rgbd_camera/depth_image
