"""The real node with its model slowed, broken or watched, as the JSON file named in AMSOD_TEST_CONTROL says."""

import json
import os
import time
from pathlib import Path

from amsod_ros.__main__ import main
from amsod_ros.scheduling.pipeline import Pipeline
from msn_core.runtime.engines.openvino import OpenVinoEngine

CONTROL = Path(os.environ["AMSOD_TEST_CONTROL"])
encode, process = OpenVinoEngine.encode, Pipeline.process


def slow_encode(self, modality, view, **options):
    control = json.loads(CONTROL.read_text())
    if "error" in control:
        raise RuntimeError(control["error"])
    time.sleep(control.get("encode_seconds", 0))
    return encode(self, modality, view, **options)


def watched_process(self, matched, *arguments):
    frames = {name: {"stamp": f.stamp, "number": float(f.picture.flat[0])} for name, f in matched.frames.items()}
    with CONTROL.with_suffix(".sets").open("a") as file:
        print(json.dumps(frames), file=file)
    return process(self, matched, *arguments)


if __name__ == "__main__":
    OpenVinoEngine.encode, Pipeline.process = slow_encode, watched_process
    main()
