import os
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from amsod_ros.transport import use_large_image_transport
from amsod_tools.cli.shared import markdown_table
from amsod_tools.overwriting import Outputs
from msn_core import InputError


def doctor(
    seconds: Annotated[float, typer.Option(min=1, max=600, help="How long to listen.")] = 4,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Also write the file here.")] = None,
) -> None:
    """Listen to every image topic, and print a parameter file with the findings as its comments."""
    import rclpy

    from amsod_tools.checkup import findings, listening

    outputs = Outputs("doctor", os.environ.get("ROS_DOMAIN_ID") or "0")
    outputs.check(output)
    use_large_image_transport()
    rclpy.init(args=[])
    node = rclpy.create_node("amsod_doctor")
    heard = listening.listen(node, seconds)
    node.destroy_node()
    rclpy.try_shutdown()
    if not heard:
        raise InputError("no image topics were found; start the cameras, and check that ROS_DOMAIN_ID matches theirs")
    chosen = findings.choose(heard)
    reference = next(iter(chosen.values()), heard[0])
    rows = [
        {
            "topic": found.topic,
            "camera": next((camera for camera, one in chosen.items() if one is found), ""),
            "encoding": found.sighting.encoding,
            "size": "x".join(map(str, found.sighting.size or ())),
            "Hz": f"{found.rate:.1f}",
            "QoS": found.qos,
            "clock offset, s": f"{found.offset:.3f}",
            "camera_info": "yes" if found.lens else "no",
            "alignment": findings.alignment(found, reference),
        }
        for found in heard
    ]
    problems = [f"- {problem}" for problem in findings.problems(heard, chosen)]
    lines = [*markdown_table(rows).splitlines(), "", *(problems or ["No problems were found."])]
    # Publishers choose these words, so nothing in them may end a comment or upset a YAML parser.
    text = "".join(f"# {''.join(c if c.isprintable() else '?' for c in line)}".rstrip() + "\n" for line in lines)
    if not chosen:
        print(text, end="")
        raise InputError("no image topic sent a usable frame")
    values: dict[str, Any] = {"active_modalities": list(chosen)}
    values |= {camera: {"topic": found.topic} for camera, found in chosen.items()}
    text += yaml.safe_dump({"/**": {"ros__parameters": values}}, sort_keys=False)
    print(text, end="")
    if output:
        outputs.write_text(output, text)
