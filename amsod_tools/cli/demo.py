import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from amsod_tools.cli.shared import Device, Model, markdown_table
from amsod_tools.overwriting import Outputs
from msn_core import Predictor
from msn_core.modalities import parse_subset
from msn_core.runtime.auto import choices


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The animation to write.")] = Path("demo.gif"),
    model: Model = "auto",
    device: Device = "auto",
    seconds: Annotated[float, typer.Option(min=0.5, help="How long to run each subset.")] = 2,
) -> None:
    """Run the node and three cameras on this machine, switch through all seven subsets, and follow moving objects.

    It then writes an animation of a second camera rescuing the mask.
    """
    from visualization_msgs.msg import Marker, MarkerArray

    from amsod_tools.rehearsal.balls import ball_clip
    from amsod_tools.rehearsal.probe import Probe, wait_for
    from amsod_tools.rehearsal.processes import isolate, running, start_node, start_replay
    from amsod_tools.rehearsal.rescue import write_animation
    from amsod_tools.rehearsal.scene import write_clip, write_pictures
    from amsod_tools.rehearsal.tour import ROUTE, switch, visit

    outputs = Outputs("demo")
    outputs.check(output)
    isolate()
    model, reason = next(choices(model, device))  # The node's `auto` would step down on a slow machine.
    if reason:
        print(f"using the model {model}: {reason}", flush=True)
    print("cameras: real colour and depth at 640x480, 30 Hz; simulated thermal at 160x120, 9 Hz", flush=True)
    rows = []
    with (
        tempfile.TemporaryDirectory() as folder,
        running(start_node({"model": model, "device": device})) as node,
        closing(Probe()) as probe,
    ):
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
        print(markdown_table(rows), flush=True)

        balls = ball_clip(120)
        with running(start_replay(write_pictures(Path(folder, "balls"), balls), "--fov", "37")):
            probe.set({"require_all": True})  # Only depth tells the balls from what is behind them.
            switch(probe, tuple(balls))
            probe.collect(1)
            markers = probe.listen(MarkerArray, "saliency/markers", keep=10_000)
            probe.collect(2 * seconds)
    ids = Counter(marker.id for message in markers for marker in message.markers if marker.type == Marker.CUBE)
    shares = ", ".join(f"#{number} in {count}" for number, count in sorted(ids.items()))
    print(f"two drawn balls circled before the motorcycle for {len(markers)} results, with these ids: {shares}")
    with outputs.writing(output) as draft:
        write_animation(Predictor(model, device), draft)
    print(f"wrote {output}")
