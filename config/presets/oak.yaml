# Luxonis OAK (depthai-ros).
/**:
  ros__parameters:
    rgb:
      topic: oak/rgb/image_raw
    depth:
      topic: oak/stereo/image_raw
