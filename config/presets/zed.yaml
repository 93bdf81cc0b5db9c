# Stereolabs ZED, wrapper 5.1 and later. Before 5.1, add rgb_topic:=zed/zed_node/rgb/image_rect_color.
/**:
  ros__parameters:
    rgb:
      topic: zed/zed_node/rgb/color/rect/image
    depth:
      topic: zed/zed_node/depth/depth_registered
