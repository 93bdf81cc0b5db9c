# Orbbec, started with depth_registration:=true.
/**:
  ros__parameters:
    rgb:
      topic: camera/color/image_raw
    depth:
      topic: camera/depth/image_raw
