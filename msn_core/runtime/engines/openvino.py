"""The CPU engine: OpenVINO, in bf16 where the processor has it and in fp32 elsewhere; a ViT in int8 if it pays."""

import functools
import logging
import shutil
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from msn_core.model.checkpoint import Checkpoint
from msn_core.model.config import LEVELS
from msn_core.runtime.contract import trial_views
from msn_core.runtime.engines.int8_check import best_int8_form
from msn_core.runtime.graphs.cache import Graphs
from msn_core.runtime.quiet_openvino import ov
from msn_core.sensors.view import Array, View

log = logging.getLogger(__name__)

FEATURES = 2 * LEVELS
# The layers of an encoder under this many bytes are too brief to share out well, so cameras run side by side.
SMALL_ENCODER = 20 << 20


def cpu_settings(core: Any, threads: int) -> dict[str, Any]:
    # OpenVINO's default is bf16 only where the arithmetic is native; its list of capabilities also has processors
    # that can merely convert it. Never fp16, the default on Arm: fusion's floors vanish in it.
    bf16 = core.get_property("CPU", "INFERENCE_PRECISION_HINT") == ov.Type.bf16
    return {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,
    }


class _Buffers:
    """A request and its tensors, which are slow to look up and to set."""

    def __init__(self, request: Any, files: Graphs) -> None:
        self.request, self.outputs = request, request.output_tensors
        self._files = files  # It runs on their memory.
        self.reads: list[_Buffers] = []  # For a decoder, the encoders whose outputs are set as its inputs.


class _Graph:
    """A compiled graph, which hands features over in the precision that they are computed in."""

    def __init__(self, core: Any, model: Any, files: Graphs, settings: dict[str, Any], *, encodes: bool) -> None:
        steps = ov.preprocess.PrePostProcessor(model)
        # A decoder's inputs are named <camera>.<place among that camera's tensors>.
        self.sources = [] if encodes else [tuple(map(int, port.any_name.split("."))) for port in model.inputs]
        ends = [steps.input(port) for port, (_, place) in enumerate(self.sources) if place < FEATURES]
        for end in [steps.output(place) for place in range(FEATURES)] if encodes else ends:
            end.tensor().set_element_type(getattr(ov.Type, settings["INFERENCE_PRECISION_HINT"]))
        self.compiled, self.files = core.compile_model(steps.build(), "CPU", settings), files
        self.idle: list[_Buffers] = []


class _Loan:
    """One run's inputs and outputs, which go back to the graph when the borrower lets go. So features are never copied.

    The weights and the working memory are the graph's, so a second set is small.
    """

    def __init__(self, graph: _Graph) -> None:
        self.buffers = graph.idle.pop() if graph.idle else _Buffers(graph.compiled.create_infer_request(), graph.files)
        self.buffers.request.wait()  # Its last borrower may have let go while it ran.
        weakref.finalize(self, graph.idle.append, self.buffers)


class OpenVinoEngine:
    """Compiles each graph on its first use. Features stay in the encoders' buffers, which the decoders read."""

    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self._checkpoint, self._threads, self._core = checkpoint, threads, ov.Core()
        self._settings = cpu_settings(self._core, threads)
        self._files = Graphs(checkpoint)
        self._large = {name for name in checkpoint.config.sizes if self._files.size(f"encode-{name}") > SMALL_ENCODER}
        self._form = self._choose_form()
        precision = self._settings["INFERENCE_PRECISION_HINT"].replace("f32", "fp32")
        self.description = f"cpu (OpenVINO, {'int8 and ' * bool(self._form)}{precision})"
        self._graphs: dict[str, _Graph] = {}

    def encode(self, cameras: Sequence[str], view_of: Callable[[str], View]) -> list[_Loan]:
        # The slowest small encoder starts first, so that the other pictures are prepared while it runs.
        sizes, loans = self._checkpoint.config.sizes, {}
        order = sorted(cameras, key=lambda name: (name in self._large, -sizes[name]))
        for name in order:
            view, loans[name] = view_of(name), _Loan(self._graph("encode", name))
            request = loans[name].buffers.request
            request.get_input_tensor(0).data[0] = view.pixels
            request.get_input_tensor(1).data[0, 0] = 1 if view.coverage is None else view.coverage
            # The last of several runs on this thread, or more threads than cores would be busy.
            if name in (order[:-1] or order) and name not in self._large and self._threads > 1:
                request.start_async()
            else:
                request.infer(share_outputs=True)
        return [loans[name] for name in cameras]

    def decode(self, features: Sequence[_Loan]) -> Array:
        graph, encoders = self._graph("decode", len(features)), [camera.buffers for camera in features]
        loan = _Loan(graph)
        decoder = loan.buffers
        if decoder.reads != encoders:
            tensors = {port: encoders[one].outputs[place] for port, (one, place) in enumerate(graph.sources)}
            decoder.request.set_input_tensors(tensors)
            decoder.reads = encoders
        for encoder in encoders:
            encoder.request.wait()
        decoder.request.infer(share_outputs=True)
        return decoder.outputs[0].data[0, 0].copy()

    def _choose_form(self) -> str:
        sizes = self._checkpoint.config.sizes
        for camera in sorted(sizes, key=sizes.__getitem__):  # The smallest is quickest.
            if self._files.size(f"encode-{camera}-int8"):
                read, view = functools.partial(self._read, f"encode-{camera}"), trial_views(sizes)[camera]
                return best_int8_form(self._core, self._settings, read, view, self._files.folder)
        return ""

    def _graph(self, half: str, cameras: str | int) -> _Graph:
        """The encoder of a camera, or the decoder for a number of them."""
        if (name := f"{half}-{cameras}") not in self._graphs:
            settings = dict(self._settings)
            if cameras not in self._large:
                settings["SNIPPETS_MODE"] = "DISABLE"  # These fused kernels take 5 MB a graph, and only help a ViT.
                if half == "encode":
                    settings["INFERENCE_NUM_THREADS"] = max(1, self._threads // 2)
            model = self._read(name, self._form)
            self._graphs[name] = _Graph(self._core, model, self._files, settings, encodes=half == "encode")
            self._files.page_out()
        return self._graphs[name]

    def _read(self, name: str, form: str) -> Any:
        name += form if self._files.size(name + form) else ""
        try:
            return self._parse(name)
        except (RuntimeError, KeyError):
            log.warning("the cached graphs in %s are damaged; writing them again", self._files.folder)
            shutil.rmtree(self._files.folder, ignore_errors=True)
            self._files = Graphs(self._checkpoint)
            return self._parse(name)

    def _parse(self, name: str) -> Any:
        layers, weights = self._files.read(name)
        return self._core.read_model(layers, ov.Tensor(weights, shared_memory=True))
