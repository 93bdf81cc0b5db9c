import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import cv2
import typer
from PIL import Image as Picture

from amsod_ros.inputs.decode import decode_raw
from amsod_tools.cli.shared import Device, Model, markdown_table
from amsod_tools.overwriting import Outputs
from msn_core.modalities import parse_subset
from msn_core.runtime.auto import choices
from msn_core.sensors.view import Array

FRAMES_PER_SUBSET, FRAMES_OF_BALLS, ANIMATION_SIZE = 6, 30, (400, 300)


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The animation to write.")] = Path("demo.gif"),
    model: Model = "auto",
    device: Device = "auto",
    seconds: Annotated[float, typer.Option(min=0.5, help="How long to run each subset.")] = 2,
) -> None:
    """Run the node and three cameras on this machine, switch through all seven subsets, and follow moving objects."""
    from sensor_msgs.msg import Image
    from visualization_msgs.msg import Marker, MarkerArray

    from amsod_tools.rehearsal.balls import ball_clip
    from amsod_tools.rehearsal.probe import Probe, wait_for
    from amsod_tools.rehearsal.processes import isolate, running, start_node, start_replay
    from amsod_tools.rehearsal.scene import write_clip, write_pictures
    from amsod_tools.rehearsal.tour import ROUTE, switch, visit

    outputs = Outputs("demo")
    outputs.check(output)
    isolate()
    model, reason = next(choices(model, device))  # The node's `auto` would step down on a slow machine.
    if reason:
        print(f"using the model {model}: {reason}", flush=True)
    print("cameras: real colour and depth at 640x480, 30 Hz; simulated thermal at 160x120, 9 Hz", flush=True)
    rows, frames = [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        running(start_node({"model": model, "device": device, "overlay_size": ANIMATION_SIZE[0]})) as node,
        closing(Probe()) as probe,
    ):
        overlays = probe.listen(Image, "saliency/overlay", keep=FRAMES_OF_BALLS)
        with running(start_replay(write_clip(Path(folder, "tour"), 90), "--thermal-rate", "9", "--fov", "37")):
            wait_for(lambda: probe.statuses or node.child.poll() is not None, 300, "the node to start")
            probe.next_status(ROUTE[-1], timeout=10)
            print(next(line.partition("]: ")[2] for line in node.log.splitlines() if "running" in line), flush=True)
            for names in ROUTE:
                stop = visit(probe, parse_subset(names), seconds)
                rows.append(
                    {
                        "cameras": stop.cameras,
                        "masks/s": f"{stop.masks_per_second:.1f}",
                        "inference ms": f"{stop.inference_ms:.1f}",
                        "latency ms": f"{stop.latency_ms:.1f}",
                        "switch ms": f"{stop.switch_ms:.0f}",
                    }
                )
                note = "thermal is simulated" if "thermal" in names else ""
                frames += [_frame(message, note) for message in list(overlays.copy())[-FRAMES_PER_SUBSET:]]
        print(markdown_table(rows), flush=True)

        balls = ball_clip(120)
        with running(start_replay(write_pictures(Path(folder, "balls"), balls), "--fov", "37")):
            probe.set({"require_all": True})  # Only depth tells the balls from what is behind them.
            switch(probe, tuple(balls))
            probe.collect(1)
            overlays.clear()
            markers = probe.listen(MarkerArray, "saliency/markers", keep=10_000)
            probe.collect(2 * seconds)
            frames += [_frame(message, "the balls are drawn") for message in overlays.copy()]
    ids = Counter(marker.id for message in markers for marker in message.markers if marker.type == Marker.CUBE)
    shares = ", ".join(f"#{number} in {count}" for number, count in sorted(ids.items()))
    print(f"two drawn balls circled before the motorcycle for {len(markers)} results, with these ids: {shares}")
    with outputs.writing(output) as draft:
        frames[0].save(draft, "GIF", save_all=True, append_images=frames[1:], duration=130, loop=0)
    print(f"wrote {output}")


def _frame(message: Any, note: str) -> Picture.Image:
    picture: Array = cv2.resize(decode_raw(message), ANIMATION_SIZE, interpolation=cv2.INTER_AREA)
    if note:
        picture[:18, -150:] //= 3
        cv2.putText(picture, note, (ANIMATION_SIZE[0] - 143, 13), 0, 0.42, (255, 255, 255), 1, cv2.LINE_AA)
    return Picture.fromarray(picture)
