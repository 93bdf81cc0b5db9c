from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from scipy.spatial.transform import Rotation

from amsod_ros.inputs.transforms import NoTransformError, TransformTree
from support.transforms import link


def tree_of(*links, static=False, tree=None):
    tree = tree or TransformTree()
    tree.add(SimpleNamespace(transforms=links), static)
    return tree


def driving():
    tree = tree_of(link("odom", "base", 10, (0, 0, 0)), link("odom", "base", 11, (2, 0, 0), (0, 0, np.pi / 2)))
    return tree_of(link("base", "camera", 0, (1, 0, 0)), static=True, tree=tree)


def test_a_chain_is_looked_up_between_its_stamps():
    assert driving().lookup("odom", "camera", 10.5)[:3, 3] == pytest.approx((1 + 0.5**0.5, 0.5**0.5, 0))
    assert driving().lookup("camera", "/odom", 10)[:3, 3] == pytest.approx((-1, 0, 0))


@pytest.mark.parametrize(
    ("target", "stamp", "cause"),
    [("odom", 11.2, "ends 0.20 s before"), ("odom", 9, "starts 1.00 s after"), ("map", 10.5, "no frame 'map'")],
)
def test_nothing_is_made_up_where_tf_does_not_reach(target, stamp, cause):
    with pytest.raises(NoTransformError, match=cause):
        driving().lookup(target, "camera", stamp)


def test_a_late_link_stands_still_only_for_as_long_as_is_allowed():
    assert driving().lookup("odom", "base", 11.05, stale=0.1)[0, 3] == 2
    with pytest.raises(NoTransformError):
        driving().lookup("odom", "base", 11.15, stale=0.1)


def test_a_frame_follows_its_new_parent_and_loops_and_nonsense_are_skipped():
    tree = tree_of(
        link("arm", "camera", 0, (0, 0, 3)), link("camera", "arm", 0, (9, 9, 9)), static=True, tree=driving()
    )
    tree_of(link("arm", "camera", 0, (np.nan, 0, 0)), TransformStamped(), static=True, tree=tree)
    assert tree.lookup("arm", "camera", 10)[:3, 3] == pytest.approx((0, 0, 3))
    with pytest.raises(NoTransformError, match="separate"):
        tree.lookup("odom", "camera", 10.5)


def test_a_clock_that_starts_again_leaves_no_old_poses():
    tree = tree_of(link("odom", "base", 5, (7, 0, 0)), tree=driving())
    assert tree.lookup("odom", "base", 5)[0, 3] == 7
    with pytest.raises(NoTransformError):
        tree.lookup("odom", "base", 10.5)


def test_only_ten_seconds_are_kept():
    tree = tree_of(*(link("odom", "base", second, (second, 0, 0)) for second in range(1, 31)))
    assert tree.lookup("odom", "base", 20.5)[0, 3] == pytest.approx(20.5)
    with pytest.raises(NoTransformError):
        tree.lookup("odom", "base", 19.5)


def test_the_fixed_frame_is_odom_or_else_the_root_of_a_tree_that_moves():
    assert tree_of(link("map", "odom", 10, (0, 0, 0)), tree=driving()).fixed_frame("camera") == "odom"
    assert tree_of(link("world", "hand", 10, (0, 0, 0))).fixed_frame("hand") == "world"
    assert tree_of(link("base", "camera", 0, (0, 0, 0)), static=True).fixed_frame("camera") is None


@pytest.mark.ros_package("tf2_py")
def test_lookups_agree_with_tf2_on_a_random_tree():
    import tf2_py
    from rclpy.time import Time

    random, ours, theirs, start = np.random.default_rng(0), TransformTree(), tf2_py.BufferCore(), 1_700_000_000
    for child in range(1, 12):
        parent, static = f"f{random.integers(child)}", child % 3 == 0
        for stamp in [0] if static else start + np.arange(20) / 4 + random.uniform(0, 0.4, 20):
            stamped = link(parent, f"f{child}", stamp, random.normal(size=3), random.uniform(-3, 3, 3))
            tree_of(stamped, static=static, tree=ours)
            (theirs.set_transform_static if static else theirs.set_transform)(stamped, "test")
    found = 0
    for _ in range(500):
        (target, source), time = (
            (f"f{n}" for n in random.integers(12, size=2)),
            Time(seconds=start + random.uniform(-1, 6)),
        )
        try:
            expected = theirs.lookup_transform_core(target, source, time).transform
        except tf2_py.TransformException:
            with pytest.raises(NoTransformError):
                ours.lookup(target, source, time.nanoseconds / 1e9)
            continue
        matrix, shift, turn = (
            ours.lookup(target, source, time.nanoseconds / 1e9),
            expected.translation,
            expected.rotation,
        )
        assert matrix[:3, 3] == pytest.approx((shift.x, shift.y, shift.z), abs=1e-3)
        assert matrix[:3, :3] == pytest.approx(
            Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix(), abs=1e-3
        )
        found += 1
    assert 250 < found < 450
