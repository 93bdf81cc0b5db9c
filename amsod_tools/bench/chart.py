"""Accuracy against frame rate, for each model and subset. Needs the `plot` extra."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from amsod_tools.bench.network import network_run
from amsod_tools.bench.peers import graph_run
from amsod_tools.bench.timing import Row, time_in_turns
from msn_core import Predictor
from msn_core.modalities import subsets_of

_LABEL: dict[str, Any] = {"fontsize": 8, "rotation": 90, "ha": "center", "va": "top"}


def chart(models: Mapping[str, Predictor], peers: Sequence[Path], seconds: float, path: Path) -> Iterator[Row]:
    """Accuracy is on each checkpoint's validation set with the most cameras. A peer has none, so it is a line."""
    points = {
        f"{name} {subset}": (name, subset) for name, one in models.items() for subset in subsets_of(one.modalities)
    }
    runs = {key: network_run(models[name], subset) for key, (name, subset) in points.items()}
    times = time_in_turns(runs | {str(peer): graph_run(peer) for peer in peers}, seconds)
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="frames a second, network alone", ylabel="validation S-measure")
    axes.xaxis.set_major_formatter("{x:g}")
    for key, (name, subset) in points.items():
        same_scenes: dict[str, float] = max(models[name].checkpoint.accuracy.values(), key=len, default={})
        fps, accuracy = 1000 / times[key].p50, same_scenes.get(",".join(subset))
        if accuracy is not None:
            label = name if subset == models[name].modalities else None
            axes.scatter(fps, accuracy, color=f"C{list(models).index(name)}", label=label)
            initials = "+".join("RGB" if camera == "rgb" else camera[0].upper() for camera in subset)
            axes.annotate(initials, (fps, accuracy), (0, -5), textcoords="offset points", **_LABEL)
            yield {"model": name, "cameras": ",".join(subset), "FPS": round(fps, 1), "S": round(accuracy, 3)}
    for number, peer in enumerate(peers, len(models)):
        fps = 1000 / times[str(peer)].p50
        axes.axvline(fps, color=f"C{number}", linestyle=":", label=f"{peer.stem} (speed only)")
        yield {"model": peer.stem, "FPS": round(fps, 1)}
    axes.margins(0.1)
    axes.legend(loc="lower left")
    figure.savefig(path, dpi=110, format=path.suffix[1:] or "png")
