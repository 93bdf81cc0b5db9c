from pathlib import Path
from typing import Annotated

import typer

from amsod_tools.cli.shared import Modalities, Model, some_cameras
from amsod_tools.overwriting import Outputs, deciding
from msn_core import InputError, ModelError
from msn_core.model.checkpoint import Checkpoint
from msn_core.runtime.auto import choices

LARGEST_ERROR = 1e-3


def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="The .onnx file to write.")],
    model: Model = "auto",
    modalities: Modalities = None,
) -> None:
    """Write one ONNX graph for a subset of cameras, checked against PyTorch. See docs/offline.md for its inputs."""
    from msn_core.model.weights import load_network
    from msn_core.runtime.portable import disagreement, write_whole

    checkpoint = Checkpoint.open(next(choices(model, "cpu")).name)
    known = checkpoint.config.modalities
    subset = known if modalities is None else some_cameras(modalities, known)
    if output.suffix.lower() != ".onnx":
        raise InputError(f"the output must end in .onnx, not {output.name}")
    with Outputs("export", deciding({"model": model}), subset).writing(output) as graph:
        network = load_network(checkpoint)
        write_whole(network, subset, graph)
        error = disagreement(network, subset, graph)
        if not error <= LARGEST_ERROR:
            raise ModelError(f"the exported graph differs from PyTorch by up to {error:.2g}, so it was not kept")
    print(f"wrote {output}; it differs from PyTorch by at most {error:.1g}")
    for name in subset:
        side = checkpoint.config.sizes[name]
        print(f"  {name}: float32 1x{side}x{side}x3, 0 to 255;  {name}_coverage: float32 1x1x{side}x{side}, 0 to 1")
    print(f"  saliency: float32 1x1x{checkpoint.config.size}x{checkpoint.config.size}, 0 to 1")
