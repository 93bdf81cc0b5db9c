# FLIR Boson. Its camera_info is empty, so line it up with thermal.homography or thermal.info_file.
/**:
  ros__parameters:
    thermal:
      topic: flir_boson/image_raw
