# Every parameter at its default. The launch file reads this first, then presets, params_file and its arguments.
# All but autostart can be changed while the node runs: ros2 param set /amsod threshold 0.7
/**:
  ros__parameters:
    # The cameras to use. Those that don't publish are left out until they do. [] pauses the node.
    # While this is left unset, all of the model's cameras are used, including any beyond these three.
    # active_modalities: [rgb, depth, thermal]
    require_all: false  # true: publish nothing rather than go on with fewer cameras

    model: auto  # auto, fast, balanced, accurate, or the path of a checkpoint
    device: auto  # auto, cpu, cuda or cuda:N
    threads: 0  # the network's threads on a CPU; 0 follows the affinity and the container's CPU quota
    autostart: true  # false waits for a lifecycle manager; read only at the start

    target_fps: 0.0  # use the most accurate of the active cameras that hold this rate; 0 uses all
    max_fps: 0.0  # the most masks a second; 0 is no limit
    continuous: true  # false runs the network only when saliency/trigger is called
    smoothing: 0.95  # the last mask's greatest share in the next; 0 takes each frame alone

    # These shape the overlay and the objects, never the mask.
    threshold: 0.5
    min_area: 0.001  # the least share of the picture that an object covers
    target_frame: ""  # the TF frame of poses, markers, points and 3D detections; empty is the camera's
    frame_axes: optical  # or x_forward, as Gazebo's camera frames are; a frame with `optical` in its name stays optical
    overlay_size: 640  # the longest side at most, in pixels
    overlay_fps: 15.0

    workspace:
      crop: ""  # [left, top, width, height] as fractions of the picture; the network sees only this
      min_depth: 0.0  # objects outside these limits, in metres, are left out; 0 is no limit
      max_depth: 0.0
      min_size: 0.0  # of the longest side of an object's box
      max_size: 0.0

    sync:
      policy: nearest  # or message_filters: each frame once, at the slowest camera's rate
      max_lag: 0.5  # stamps further off than this many seconds are paired by arrival time
      slop: 0.0  # message_filters only: seconds that a set may span; 0 fits the cameras' rates
      queue_size: 30  # message_filters only

    rgb:
      topic: rgb/image_raw  # a camera_info beside it is used too
      transport: raw  # raw, compressed or compressedDepth
      time_offset: 0.0  # seconds added to its stamps, which are then trusted; 0 measures the offset
      info_file: ""  # a ROS calibration file, in place of camera_info
      ignore_mask: ""  # a picture that is white where the camera sees the robot itself

    depth:
      topic: depth/image_raw
      transport: raw
      time_offset: 0.0
      info_file: ""
      ignore_mask: ""
      scale: 0.0  # metres for each unit; 0 means millimetres in integers and metres in floats
      pose: ""  # in the colour camera's optical frame: [x, y, z, roll, pitch, yaw], metres and radians; empty asks TF
      homography: ""  # instead of a pose: nine numbers that take its pixels to colour pixels

    thermal:
      topic: thermal/image_raw
      transport: raw
      time_offset: 0.0
      info_file: ""
      ignore_mask: ""
      pose: ""
      homography: ""
