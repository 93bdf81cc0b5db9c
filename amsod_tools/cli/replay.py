import math
from collections.abc import Callable
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import typer

from amsod_tools.cli.shared import Pictures, complain
from msn_core import InputError, Lens
from msn_core.data.folders import list_pictures
from msn_core.modalities import USUAL_KINDS
from msn_core.sensors.files import read_picture
from msn_core.sensors.prepare import check_picture
from msn_core.sensors.view import Array

CACHE_BYTES = 512 << 20
Rate = Annotated[float | None, typer.Option(min=0.01, max=1000, help="Frames a second for this camera.")]


def replay(
    rgb: Pictures = None,
    depth: Pictures = None,
    thermal: Pictures = None,
    rate: Annotated[
        float, typer.Option(min=0.01, max=1000, help="Frames a second, for cameras with none of their own.")
    ] = 30,
    rgb_rate: Rate = None,
    depth_rate: Rate = None,
    thermal_rate: Rate = None,
    hold: Annotated[float, typer.Option(min=0, help="Seconds to stay on each picture, for sets of stills.")] = 0,
    loop: Annotated[bool, typer.Option(help="Start again at the end.")] = True,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
    fov: Annotated[
        float | None, typer.Option(min=1, max=170, help="Publish camera_info with this width of view, in degrees.")
    ] = None,
    best_effort: Annotated[
        bool, typer.Option("--best-effort", help="Publish best effort instead of reliably.")
    ] = False,
    namespace: Annotated[str, typer.Option(help="Put the topics under this namespace.")] = "",
) -> None:
    """Publish folders as cameras on <camera>/image_raw.

    All folders span the same time, so a slower camera skips pictures and stays in step.
    """
    given = {"rgb": (rgb, rgb_rate), "depth": (depth, depth_rate), "thermal": (thermal, thermal_rate)}
    files = {name: [path] if path.is_file() else list_pictures(path) for name, (path, _) in given.items() if path}
    if not files:
        raise InputError("no picture was given; pass --rgb, --depth or --thermal, with a file or a folder")
    rates = {name: given[name][1] or rate for name in files}
    longest = max(files, key=lambda name: (len(files[name]), rates[name]))
    duration = len(files[longest]) * (hold or 1 / rates[longest])

    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from amsod_tools.rehearsal.player import Camera, Player

    cameras, unreadable = [], set[Path]()
    for name, paths in files.items():
        height, width = read_picture(paths[0]).shape[:2]
        focal = width / 2 / math.tan(math.radians(fov or 90) / 2)
        lens = Lens(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2) if fov else None
        picture = _timeline(name, paths, duration, unreadable)
        cameras.append(Camera(f"{name}/image_raw", picture, rates[name], reliable=not best_effort, lens=lens))
        print(f"{name}/image_raw: {len(paths)} picture(s), {width}x{height}, {rates[name]:g} Hz", flush=True)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("amsod_replay", namespace=namespace)
    with closing(Player(node, cameras)) as player, suppress(KeyboardInterrupt):
        player.stopped.wait(min(1e8 if seconds is None else seconds, 1e8 if loop else duration - 0.5 / rates[longest]))
    node.destroy_node()
    rclpy.try_shutdown()
    if player.error:
        raise player.error
    if unreadable:
        raise typer.Exit(1)


def _timeline(name: str, paths: list[Path], duration: float, unreadable: set[Path]) -> Callable[[float], Array | None]:
    @lru_cache(maxsize=max(1, CACHE_BYTES // read_picture(paths[0]).nbytes))
    def load(path: Path) -> Array | None:
        try:
            return check_picture(USUAL_KINDS[name], read_picture(path))
        except InputError as error:
            if path not in unreadable:
                complain(str(error))
            unreadable.add(path)
            return None

    return lambda seconds: load(paths[int(seconds / duration * len(paths) + 1e-4) % len(paths)])
