"""The training loop. Under torchrun, each process trains on its own batches."""

import time
from collections.abc import Callable
from pathlib import Path

import cv2
import psutil
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from safetensors.numpy import load_file
from torch.utils.tensorboard import SummaryWriter

from msn_core.allocator import keep_freed_memory
from msn_core.data.sampler import Sampler
from msn_core.errors import ModelError
from msn_core.model.checkpoint import Checkpoint
from msn_core.model.msn import MSN
from msn_core.model.weights import load_frozen_backbone, load_own_tensors, own_tensors
from msn_core.training.batches import Tensors, as_tensors, collate
from msn_core.training.cpu import avoid_slow_kernels, flushing_denormals
from msn_core.training.hints import HINTS, write_hints
from msn_core.training.objective import Objective
from msn_core.training.optimiser import fit_projections, level_scales, make_optimiser, rate_factor
from msn_core.training.recipe import STATE, Recipe, read_saved
from msn_core.training.sources import fill_slots, find_sources
from msn_core.training.state import load_state, save_state
from msn_core.training.store import Store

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
        slots = fill_slots(recipe.slots, self.sources)
        self.accelerator = Accelerator(
            cpu=not torch.cuda.is_available(),
            mixed_precision="no" if precision == "fp32" else precision,
            # A batch that lacks a camera leaves that camera's batch norms unused.
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        # Decoding is a sixth of a small network's step. A store reads each picture about once, so it keeps none.
        room = 0 if recipe.stored_batches else psutil.virtual_memory().available // 2 // self.accelerator.num_processes
        plain = recipe.method == "paper"
        self.sampler = Sampler(
            self.sources, slots, config.sizes, seed=recipe.seed, plain=plain, room=room, lone_shapes=recipe.lone_shapes
        )
        torch.manual_seed(recipe.seed)
        self.network = MSN(config, pretrained=recipe.pretrained and not start)
        self.backbone_sha256 = load_frozen_backbone(self.network) if config.frozen_backbone else ""
        if start:
            load_own_tensors(self.network, start.path, growing=True)
        self.state = out / STATE
        saved_scales = read_saved(self.state).scales if self.state.exists() else None
        self.scales = scales = saved_scales or level_scales(self.network)
        if not start:
            fit_projections(self.network, scales)
        self.network.to(self.accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if self.accelerator.device.type == "cpu":
            avoid_slow_kernels(self.network)
        self.objective = Objective(self.network, recipe).to(self.accelerator.device)
        self.optimiser = make_optimiser(self.objective, recipe, scales)
        out.mkdir(parents=True, exist_ok=True)
        self.step = load_state(self.state, self.objective, self.optimiser, recipe) if self.state.exists() else 0

    @flushing_denormals()
    def run(self, progress: Progress, *, compiled: bool, save_every: float) -> Checkpoint:
        recipe, accelerator, objective = self.recipe, self.accelerator, self.objective
        if recipe.teacher:
            self._load_hints(progress)
        draw = self._stored(progress) if recipe.stored_batches else self._fresh
        if compiled:
            objective.compile(dynamic=False)
        objective.train()
        if recipe.method == "paper":
            # With one subset in a batch, batch statistics would take out each subset's own offset, which inference
            # cannot do. So the decoder's norms keep their fixed ones.
            self.network.decoder.eval()
        objective, optimiser = accelerator.prepare(objective, self.optimiser)
        scenes_per_step = len(recipe.slots) * accelerator.num_processes
        steps_per_epoch = sum(len(source.data.scenes) for source in self.sources) / scenes_per_step
        board = SummaryWriter(self.out, purge_step=self.step + 1) if accelerator.is_main_process else None
        saved_at, recent = time.monotonic(), None
        while self.step < recipe.steps:
            scenes = draw(self.step * accelerator.num_processes + accelerator.process_index)
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * rate_factor(recipe, self.step, steps_per_epoch)
            loss = objective(collate(scenes, recipe.model.modalities, accelerator.device))
            if not loss.isfinite():
                raise ModelError(f"the loss is not finite at step {self.step}; lower the learning rate")
            accelerator.backward(loss)
            optimiser.step()
            optimiser.zero_grad()
            self.step += 1
            recent = loss.item() if recent is None else 0.98 * recent + 0.02 * loss.item()
            progress("training", self.step, recipe.steps, f"loss {recent:.3f}")
            if board:
                board.add_scalar("loss", loss.item(), self.step)
                if time.monotonic() - saved_at >= save_every or self.step == recipe.steps:
                    self._checkpoint().write(own_tensors(self.network))
                    save_state(self.state, self.objective, self.optimiser, recipe, self.step, self.scales)
                    saved_at = time.monotonic()
        if board:
            board.close()
        accelerator.end_training()
        return self._checkpoint()

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(self.out / "model.safetensors", self.recipe.model, backbone_sha256=self.backbone_sha256)

    def _load_hints(self, progress: Progress) -> None:
        file, accelerator = self.out / HINTS, self.accelerator
        if accelerator.is_main_process and not file.exists():
            pictures = {
                source.key(files["rgb"]): files["rgb"]
                for source in self.sources
                for files in source.data.scenes.values()
                if "rgb" in files
            }
            with accelerator.autocast():
                write_hints(
                    file,
                    self.recipe.teacher,
                    pictures,
                    accelerator.device,
                    lambda done: progress("running the teacher", done, len(pictures), ""),
                )
        accelerator.wait_for_everyone()
        self.sampler.hints = load_file(file)

    def _fresh(self, number: int) -> list[Tensors]:
        return [as_tensors(scene) for scene in self.sampler.batch(number)]

    def _stored(self, progress: Progress) -> Callable[[int], list[Tensors]]:
        recipe, accelerator = self.recipe, self.accelerator
        store = Store(self.out / "store", recipe.stored_batches, len(recipe.slots), recipe.seed)
        mine = [number for number in store.missing() if number % accelerator.num_processes == accelerator.process_index]
        for done, number in enumerate(mine, 1):
            with accelerator.autocast():
                store.add(number, self.sampler, self.network, accelerator.device)
            progress("running the frozen backbone", done, len(mine), "")
        accelerator.wait_for_everyone()
        return store.batch
