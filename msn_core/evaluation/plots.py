"""Figures of an evaluation. Needs the `plot` extra."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from msn_core.data.sets import MASK, LabelledSet
from msn_core.evaluation.metrics import Scores
from msn_core.modalities import Subset, subsets_of
from msn_core.model.weights import load_network
from msn_core.runtime.predictor import Predictor
from msn_core.sensors.prepare import handling

GRID_SCENES, EMBEDDED_SCENES = 4, 128


def plot_precision_recall(scores: Mapping[Subset, Scores], path: Path) -> None:
    figure = Figure(figsize=(5, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1))
    for subset, found in scores.items():
        axes.plot(found.mean("recall"), found.mean("precision"), label=",".join(subset))
    axes.legend()
    figure.savefig(path, dpi=150)


def plot_subsets(predictor: Predictor, data: LabelledSet, path: Path) -> None:
    """Each camera's picture, each subset's map, and the truth (Fig. 6)."""
    scenes, subsets = data.spread(GRID_SCENES)[:GRID_SCENES], subsets_of(data.modalities)
    titles = [*data.modalities, *("from " + "+".join(name[0].upper() for name in s) for s in subsets), "truth"]
    figure = Figure(figsize=(1.5 * len(titles), 1.2 * len(scenes) + 0.3), layout="constrained")
    for number, (row, files) in enumerate(
        zip(figure.subplots(len(scenes), len(titles), squeeze=False), scenes, strict=True)
    ):
        rig = predictor.rig({name: data.read(name, files) for name in data.modalities})
        views = [
            rig.view(name, 224).pixels[..., 0 if handling(rig.kinds[name]).measures else slice(3)]
            for name in data.modalities
        ]
        maps = [255 * predictor.infer(rig, only=subset) for subset in subsets]
        for axes, title, picture in zip(row, titles, [*views, *maps, data.read(MASK, files)], strict=True):
            axes.imshow(cv2.resize(picture, (224, 168)), cmap="gray", vmin=0, vmax=255)
            axes.set_axis_off()
            axes.set_title("" if number else title, fontsize=9)
    figure.savefig(path, dpi=110)


@torch.no_grad()
def plot_embedding(predictor: Predictor, data: LabelledSet, path: Path) -> None:
    """t-SNE of each modality's pooled fifth-level features, as fusion gets them (Fig. 7)."""
    network, scenes = load_network(predictor.checkpoint), data.spread(EMBEDDED_SCENES)
    features = []
    for name in data.modalities:
        for files in scenes:
            pixels = predictor.rig({name: data.read(name, files)}).view(name, network.config.sizes[name]).pixels
            features.append(network.encode(name, torch.tensor(pixels[None]))[0][-1].value.mean((0, 2, 3)).numpy())
    points = TSNE(perplexity=min(30, len(features) / 3), random_state=0).fit_transform(np.stack(features))
    figure = Figure(figsize=(5, 4.5), layout="constrained")
    axes = figure.add_subplot(xticks=[], yticks=[])
    for name, part in zip(data.modalities, np.split(points, len(data.modalities)), strict=True):
        axes.scatter(part[:, 0], part[:, 1], s=10, label=name)
    axes.legend()
    figure.savefig(path, dpi=150)
