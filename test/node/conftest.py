import pytest

from support.robot import Robot


@pytest.fixture(scope="package")
def shared_robot(tmp_path_factory, predictor):
    robot = Robot(tmp_path_factory.mktemp("robot"))
    yield robot
    robot.close()


@pytest.fixture
def robot(shared_robot):
    shared_robot.reset()
    yield shared_robot
    shared_robot.stop_cameras()
    print(shared_robot.log)
    assert shared_robot.process.child.poll() is None
    assert "Traceback" not in shared_robot.log


@pytest.fixture(params=["nearest", pytest.param("message_filters", marks=pytest.mark.ros_package("message_filters"))])
def policy(request, robot):
    robot.set({"sync.policy": request.param})
    return request.param
