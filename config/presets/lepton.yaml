# FLIR Lepton. Its drivers share no topic name: start yours in the namespace lepton, or add thermal_topic:=...
/**:
  ros__parameters:
    thermal:
      topic: lepton/image_raw
