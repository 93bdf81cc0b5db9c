"""From camera topics to matched sets of frames.

Only `subscriptions` and `approximate` import ROS. The rest takes time as an argument, so that
`amsod bag` and the property tests run the very same decisions.
"""
