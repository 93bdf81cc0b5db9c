"""Loads models, at the start or while the old one goes on running."""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from amsod_ros.dependencies import explain_missing
from amsod_ros.scheduling.choice import Chooser, CostModel
from msn_core import AmsodError, Predictor


class Request(NamedTuple):
    """The parameters whose change loads the model anew."""

    model: str
    device: str
    threads: int


@dataclass(frozen=True)
class Model:
    request: Request
    predictor: Predictor
    costs: CostModel
    chooser: Chooser

    @classmethod
    def load(cls, request: Request) -> "Model":
        predictor = Predictor(request.model, request.device, threads=request.threads)
        costs = CostModel(*predictor.warm_up())
        return cls(request, predictor, costs, Chooser(costs, predictor.checkpoint.expected_accuracy))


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
