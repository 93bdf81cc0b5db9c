"""The training loop. Under torchrun, each process trains on its own batches."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import count, islice
from pathlib import Path

import cv2
import psutil
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from timm.models.vision_transformer import Block
from torch.utils.tensorboard import SummaryWriter

from msn_core.allocator import keep_freed_memory
from msn_core.errors import ModelError
from msn_core.model.checkpoint import Checkpoint, sha256
from msn_core.model.int8 import measure_ranges
from msn_core.model.msn import MSN
from msn_core.model.weights import (
    load_frozen_backbone,
    load_network,
    load_own_tensors,
    own_tensors,
    start_light_backbone,
)
from msn_core.sensors.view import Array
from msn_core.training.batches import as_tensors
from msn_core.training.cpu import avoid_slow_bf16_kernels, flushing_denormals, mix_before_upsampling, muon_in_fp32
from msn_core.training.feed import Drawn, feed, spare_cores
from msn_core.training.objective import Objective
from msn_core.training.optimiser import (
    fit_projections,
    level_scales,
    make_optimiser,
    rate_factor,
    settling,
    shrink_normalised_weights,
    start_heads_gently,
)
from msn_core.training.recipe import STATE, Recipe, Saved
from msn_core.training.sources import find_sources, fingerprint
from msn_core.training.state import MODEL, STORE, find_run, load_state, save_state
from msn_core.training.store import Store
from msn_core.training.teacher import Teacher
from msn_core.training.turns import Turns

CALIBRATION_PICTURES = 128

# Called with what is being done, how much of it is done, how much there is, and a note.
Progress = Callable[[str, int, int, str], None]


class Trainer:
    """Trains `recipe` into the folder `out`, going on from the run that is already there, if any."""

    @flushing_denormals()  # PyTorch's threads start here, and take this thread's setting.
    def __init__(self, recipe: Recipe, data: Path, out: Path, *, start: Checkpoint | None, precision: str) -> None:
        keep_freed_memory(1024)
        cv2.setNumThreads(1)
        self.recipe, self.out = recipe, out
        config = recipe.model
        self.sources = find_sources(recipe, data)
        origin = {"data": fingerprint(self.sources)} | ({"starting model": sha256(start.path)} if start else {})
        saved = find_run(out, recipe, origin)
        self.origin, self.step = (saved.origin, saved.step) if saved else (origin, 0)
        self.accelerator = Accelerator(
            cpu=not torch.cuda.is_available(),
            mixed_precision="no" if precision == "fp32" else precision,
            # A batch that lacks a camera leaves that camera's batch norms unused.
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        # Decoding is a sixth of a small network's step. A store reads each picture about once, so it keeps none.
        room = 0 if recipe.stored_batches else psutil.virtual_memory().available // 2 // self.accelerator.num_processes
        self.turns = Turns(recipe, self.sources, room)
        torch.manual_seed(recipe.seed)
        self.network = MSN(config, pretrained=recipe.pretrained and not start)
        self.backbone_sha256 = load_frozen_backbone(self.network) if config.frozen_backbone else ""
        if recipe.light_from and not saved and not (start and start.config.light_backbone):
            start_light_backbone(self.network, Checkpoint.open(recipe.light_from))
        if start:
            load_own_tensors(self.network, start.path, growing=True)
        self.state = out / STATE
        self.scales = scales = saved.scales if saved else level_scales(self.network)
        if not start:
            fit_projections(self.network, scales)
        if (recipe.shorten_filters or recipe.method == "paper") and not (start or config.frozen_backbone):
            shrink_normalised_weights(self.network.extractor.backbones)
        if recipe.method == "paper" and not start:
            start_heads_gently(self.network)
        self.network.extractor.fix_levels(recipe.fixed_levels)
        self.network.to(self.accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        on_cpu = self.accelerator.device.type == "cpu"
        self._stepping = muon_in_fp32 if on_cpu and precision == "fp32" else nullcontext
        self.teacher = Teacher(recipe.teacher, recipe.blended, self.accelerator.device) if recipe.teacher else None
        if on_cpu and precision == "fp32":
            mix_before_upsampling(self.network.decoder)
        elif on_cpu:
            for network in (self.network, *([self.teacher.network] if self.teacher else ())):
                avoid_slow_bf16_kernels(network)
        hint_channels = self.teacher.channels if self.teacher else 0
        self.objective = Objective(self.network, recipe, hint_channels).to(self.accelerator.device)
        self.optimiser = make_optimiser(self.objective, recipe, scales)
        out.mkdir(parents=True, exist_ok=True)
        if saved:
            load_state(self.state, self.objective, self.optimiser)
        self.accelerator.wait_for_everyone()
        if not saved and self.accelerator.is_main_process:
            self._save_state()  # It says whose the folder's other files are.

    @flushing_denormals()
    def run(self, progress: Progress, *, compiled: bool, save_every: float, deadline: float = math.inf) -> Checkpoint:
        """With a `deadline` on the steady clock, a single process shortens its schedule so as to end by then."""
        recipe, accelerator, objective = self.recipe, self.accelerator, self.objective
        draw = self._stored(progress) if recipe.stored_batches else self._fresh
        if (workers := spare_cores(accelerator)) and not recipe.stored_batches:
            self.turns.own.decode_all(workers)
        if compiled:
            _compile(objective, recipe)
        objective.train()
        if recipe.turns:  # Or each size would have statistics of its own.
            self.network.decoder.eval()
        if recipe.turns or recipe.fixed_statistics:
            self.network.extractor.eval()
        objective, optimiser = accelerator.prepare(objective, self.optimiser)
        scenes_per_step = len(recipe.slots) * accelerator.num_processes
        scenes = sum(len(source.data.scenes) for source in self.sources)
        board = SummaryWriter(self.out, purge_step=self.step + 1) if accelerator.is_main_process else None
        saved_at, recent = time.monotonic(), None
        planned, began = recipe.steps, (self.step, saved_at)
        for config, batch in feed(draw, range(self.step, planned), workers, accelerator.device):
            if deadline < math.inf and self.step > began[0]:
                now = time.monotonic()
                fitting = self.step + max(1, int((deadline - now) / (now - began[1]) * (self.step - began[0])))
                self.recipe = recipe = recipe.model_copy(update={"steps": min(planned, fitting)})
            if config != self.network.config:
                self.network.configure(config)
            if self.teacher:
                with accelerator.autocast():
                    batch = self.teacher.teach(batch, hash((recipe.seed, self.step, accelerator.process_index)))
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * rate_factor(recipe, self.step, scenes, scenes_per_step)
            if self.network.decoder.training and settling(recipe, self.step):
                self.network.decoder.eval()
            loss = objective(batch)
            accelerator.backward(loss)
            if not math.isfinite(latest := loss.item()):
                raise ModelError(f"the loss is not finite at step {self.step}; lower the learning rate")
            if self.step < recipe.light_steps:
                for name, parameter in self.network.named_parameters():
                    parameter.grad = parameter.grad if name.startswith("light.") else None
            with self._stepping():
                optimiser.step()
            optimiser.zero_grad()
            self.step += 1
            recent = latest if recent is None else 0.98 * recent + 0.02 * latest
            progress("training", self.step, recipe.steps, f"loss {recent:.3f}")
            if board:
                board.add_scalar("loss", latest, self.step)
                if time.monotonic() - saved_at >= save_every or self.step == recipe.steps:
                    self._save_state()
                    self._write_model({})
                    saved_at = time.monotonic()
            if self.step == recipe.steps:
                break
        if board:
            board.close()
            self._write_model({})
            if recipe.model.frozen_backbone:
                self._write_model(self._int8_ranges())
        accelerator.wait_for_everyone()
        return self._checkpoint()

    def _save_state(self) -> None:
        about = Saved(self.recipe.model_dump(mode="json"), self.step, self.scales, self.origin)
        save_state(self.state, self.objective, self.optimiser, about)

    def _write_model(self, ranges: dict[str, Array]) -> None:
        self._checkpoint().write(own_tensors(self.network, half=self.recipe.half_precision_file) | ranges)

    def _int8_ranges(self) -> dict[str, Array]:
        device = self.accelerator.device
        network = load_network(self._checkpoint()).to(device)  # Compiled blocks would skip the hooks that measure.

        def pictures() -> Iterator[tuple[str, torch.Tensor]]:
            for step in count(self.recipe.steps):
                config, scenes = self.turns.draw(step, 0, 1)
                network.configure(config)
                for name, view in (entry for scene in scenes for entry in scene.views.items()):
                    yield name, torch.from_numpy(view.pixels)[None].to(device)

        ranges = measure_ranges(network, islice(pictures(), CALIBRATION_PICTURES))
        return {name: ends.numpy() for name, ends in ranges.items()}

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(self.out / MODEL, self.recipe.model, backbone_sha256=self.backbone_sha256)

    def _fresh(self, step: int) -> Drawn:
        config, scenes = self.turns.draw(step, self.accelerator.process_index, self.accelerator.num_processes)
        return config, [as_tensors(scene) for scene in scenes]

    def _stored(self, progress: Progress) -> Callable[[int], Drawn]:
        recipe, accelerator = self.recipe, self.accelerator
        store = Store(self.out / STORE, recipe.stored_batches, len(recipe.slots), recipe.seed)
        mine = [number for number in store.missing() if number % accelerator.num_processes == accelerator.process_index]
        for done, number in enumerate(mine, 1):
            with accelerator.autocast():
                store.add(number, self.turns.own, self.network, accelerator.device)
            progress("running the frozen backbone", done, len(mine), "")
        accelerator.wait_for_everyone()
        return lambda step: (recipe.model, store.batch(step * accelerator.num_processes + accelerator.process_index))


def _compile(objective: Objective, recipe: Recipe) -> None:
    if not (recipe.turns and recipe.model.frozen_backbone):
        objective.compile(dynamic=False)
        return
    # The ViT is nearly all of a step, and one graph of a block serves every size.
    for layer in objective.network.extractor.modules():
        if isinstance(layer, Block):
            layer.compile(dynamic=True)
