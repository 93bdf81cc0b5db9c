"""Loads models, at the start or while the old one goes on running."""

import math
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from amsod_ros.config.settings import Settings
from amsod_ros.dependencies import explain_missing
from amsod_ros.scheduling.choice import Chooser, CostModel
from msn_core import AmsodError, Predictor
from msn_core.runtime.auto import choices

# What `auto` must give where no rate is asked for.
USUAL_FPS = 15.0
# The node's work around the network adds about this much to its time.
OVERHEAD = 1.2


class Request(NamedTuple):
    """The parameters whose change loads the model anew, and the rate that `auto` must hold."""

    model: str
    device: str
    threads: int
    fps: float

    @classmethod
    def of(cls, settings: Settings) -> "Request":
        fps = min(settings.target_fps or USUAL_FPS, settings.max_fps or math.inf)
        return cls(settings.model, settings.device, settings.threads, fps)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"model": self.model, "device": self.device, "threads": self.threads}


@dataclass(frozen=True)
class Model:
    """A loaded model.

    Attributes:
        reason: Why `auto` chose it; empty if it was named.
        rates: It is the right choice for any wanted rate above the first, up to the second.
    """

    request: Request
    predictor: Predictor
    costs: CostModel
    chooser: Chooser
    reason: str
    rates: tuple[float, float]

    @classmethod
    def load(cls, request: Request) -> "Model":
        *better, last = choices(request.model, request.device)
        too_slow, passed_over = "", 0.0
        for choice in better:
            model = cls._load(request, choice.name, too_slow or choice.reason)
            if (fps := model.rates[1]) >= request.fps:
                return replace(model, rates=(passed_over, fps))
            del model  # Before the next one takes its memory.
            passed_over = fps
            too_slow = (
                f"`{choice.name}` is more accurate, but gives about {fps:.0f} masks/s here, and {request.fps:g} are "
                "wanted; name it as the model, or set a lower target_fps, to use it"
            )
        return replace(cls._load(request, last.name, too_slow or last.reason), rates=(passed_over, math.inf))

    @classmethod
    def _load(cls, request: Request, name: str, reason: str) -> "Model":
        predictor = Predictor(name, request.device, threads=request.threads)
        encode, decode = predictor.warm_up()
        costs, fps = CostModel(encode, decode), 1 / (OVERHEAD * (sum(encode.values()) + decode[-1]))
        return cls(request, predictor, costs, Chooser(costs, predictor.checkpoint.expected_accuracy), reason, (0, fps))

    def serves(self, request: Request) -> bool:
        return request.parameters == self.request.parameters and self.rates[0] < request.fps <= self.rates[1]


def try_loading(request: Request) -> Model | str:
    """The model, or one line that says why not."""
    try:
        return Model.load(request)
    except AmsodError as error:
        return str(error)
    except ModuleNotFoundError as error:
        return explain_missing(error)
    except Exception as error:  # Whatever a runtime raises, the old model must go on.
        return (
            f"cannot load {request.model} with {sys.executable}: {type(error).__name__}: {' '.join(str(error).split())}"
        )


class BackgroundLoad:
    """Calls `on_done` from its own thread once `outcome` is set."""

    def __init__(self, request: Request, on_done: Callable[[], None]) -> None:
        self.request = request
        self.outcome: Model | str | None = None
        self._on_done = on_done
        threading.Thread(target=self._run, name="amsod-loader", daemon=True).start()

    def _run(self) -> None:
        self.outcome = try_loading(self.request)
        self._on_done()
