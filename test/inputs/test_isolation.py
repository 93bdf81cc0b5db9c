import os
import subprocess
import sys

PROGRAM = """
import os
from amsod_tools.rehearsal.processes import isolate
os.getpid = lambda: int(os.environ["ROS_DOMAIN_ID"]) - 60
isolate()
print(os.environ["ROS_DOMAIN_ID"])
"""


def test_a_rehearsal_passes_over_the_domain_that_another_has():
    assert int(subprocess.check_output([sys.executable, "-c", PROGRAM], timeout=60)) != int(os.environ["ROS_DOMAIN_ID"])
