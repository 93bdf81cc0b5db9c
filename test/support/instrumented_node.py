"""The real node with its model slowed, broken or watched, as the JSON file named in AMSOD_TEST_CONTROL says."""

import json
import os
import time
from pathlib import Path

from amsod_ros.__main__ import main
from amsod_ros.scheduling.worker import Worker
from msn_core.runtime.engines.openvino import OpenVinoEngine

CONTROL = Path(os.environ["AMSOD_TEST_CONTROL"])
encode, process = OpenVinoEngine.encode, Worker._process


def slow_encode(self, cameras, view_of):
    control = json.loads(CONTROL.read_text())
    if "error" in control:
        raise RuntimeError(control["error"])
    time.sleep(control.get("encode_seconds", 0) * len(cameras))
    return encode(self, cameras, view_of)


def watched_process(self, job, *arguments):
    frames = {name: {"stamp": f.stamp, "number": float(f.picture.flat[0])} for name, f in job.frames.items()}
    with CONTROL.with_suffix(".sets").open("a") as file:
        print(json.dumps(frames), file=file)
    return process(self, job, *arguments)


if __name__ == "__main__":
    OpenVinoEngine.encode, Worker._process = slow_encode, watched_process
    main()
