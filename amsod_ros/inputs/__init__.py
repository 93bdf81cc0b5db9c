"""From camera topics to jobs.

Only `cameras`, `subscriptions` and `approximate` import ROS. The rest takes time as an argument, so that
`amsod bag` and the property tests run the very same decisions.
"""
