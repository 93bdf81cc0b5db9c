"""What makes one MSN differ from another."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args, get_origin, get_type_hints

from msn_core.errors import InputError
from msn_core.modalities import USUAL_KINDS, Kind

LEVELS = 5

Switch = Literal["full", "no_indicator", "no_miwg", "none"]
Fusion = Literal["channel", "pixel", "global", "mean", "sum"]
AttentionScale = Literal["modalities", "sqrt_pixels", "pixels"]


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """The architecture of an MSN. It is saved with the weights.

    Attributes:
        backbone: A timm model name: a ResNet, a MobileNet-like network, or a ViT (whose own weights stay frozen).
        sizes: The side of each modality's square input. Its order gives the modality indicator.
        widths: Channels of the fused features, from the finest level to the coarsest.
        decoder_widths: Channels of the four decoder blocks, finest first.
        kinds: The kind of each camera with a name of its own, such as `{thermal2: thermal}`. It decides how the
            camera's pictures are prepared. One that is not listed is `other`, which is prepared as colour is.
        switch: What drives the gates (Table VII).
        fusion: How cameras are merged. `channel` is the paper's; `pixel` decides at each place; the others are the
            paper's ablations (Tables IV and VIII).
        attention_scale: Divides Eq. 12 by sqrt(N) as printed, by sqrt(H*W), or by H*W.
        attention_grid: Pool keys and queries to this side first; 0 keeps every pixel.
        largest_grid: Pool finer levels to this side before they are fused; 0 keeps every pixel.
        multi_stream: One backbone for each modality (Table IV's "+MS").
        context_blocks: Transformer blocks over the coarsest fused features. The paper has none.
        tuned_blocks: How many of a ViT's last blocks learn a low-rank change to their frozen weights.
        context_grid: The side at which the context blocks' positions are kept; 0 is the coarsest level's own.
        light_backbone: A small convolutional network beside a ViT, for cameras that cannot afford the ViT.
        light_cameras: The modalities that go through it.
        variants: Other models that the same weights give, by name. Each has its own `sizes` and `light_cameras`.
    """

    backbone: str
    sizes: dict[str, int]
    widths: tuple[int, ...]
    decoder_widths: tuple[int, ...]
    kinds: dict[str, Kind] = field(default_factory=dict)
    switch: Switch = "full"
    fusion: Fusion = "channel"
    attention_scale: AttentionScale = "pixels"
    attention_grid: int = 0
    largest_grid: int = 0
    multi_stream: bool = False
    context_blocks: int = 0
    tuned_blocks: int = 0
    context_grid: int = 0
    light_backbone: str = ""
    light_cameras: tuple[str, ...] = ()
    variants: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, count in (("widths", LEVELS), ("decoder_widths", LEVELS - 1)):
            object.__setattr__(self, name, tuple(getattr(self, name)))
            if len(getattr(self, name)) != count:
                raise InputError(f"model.{name} needs {count} numbers, not {list(getattr(self, name))}")
        for name, hint in get_type_hints(ModelConfig).items():
            if get_origin(hint) is Literal and getattr(self, name) not in get_args(hint):
                raise InputError(f"model.{name} is {getattr(self, name)!r}; use one of {', '.join(get_args(hint))}")
            if hint is int and getattr(self, name) < 0:
                raise InputError(f"model.{name} is {getattr(self, name)}; it cannot be negative")
        for name, kind in self.kinds.items():
            if name not in self.sizes or name in USUAL_KINDS:
                raise InputError(f"model.kinds is for further cameras in model.sizes, and {name!r} is not one")
            if kind not in get_args(Kind):
                raise InputError(f"model.kinds.{name} is {kind!r}; use one of {', '.join(get_args(Kind))}")
        if self.tuned_blocks and not self.frozen_backbone:
            raise InputError(f"model.tuned_blocks is for a ViT; all of {self.backbone} is trained anyway")
        object.__setattr__(self, "light_cameras", tuple(self.light_cameras))
        if self.light_cameras and not (self.light_backbone and set(self.light_cameras) <= set(self.sizes)):
            raise InputError("model.light_cameras needs a model.light_backbone, and names from model.sizes")
        if self.frozen_backbone and not self.patch:
            raise InputError("model.backbone must name its patch size, as vit_small_patch14_dinov2 does")
        if not self.sizes:
            raise InputError("model.sizes needs at least one modality")
        for name, side in self.sizes.items():
            if side <= 0 or side % self._step(name):
                raise InputError(f"model.sizes needs a multiple of {self._step(name)} for {name}, not {side}")
        for name, changes in self.variants.items():
            if set(changes) - {"sizes", "light_cameras"} or list(changes.get("sizes", self.sizes)) != list(self.sizes):
                raise InputError(f"model.variants.{name} may change only light_cameras and the numbers in sizes")
            self.varied(**changes)

    def varied(self, **changes: Any) -> "ModelConfig":
        """The config of the same weights at other `sizes`, or with other `light_cameras`."""
        return replace(self, **changes, context_grid=self.context_grid or self.grids[-1], variants={})

    def at_size(self, size: int) -> "ModelConfig":
        """All inputs scaled alike, so that the largest comes as near to `size` as its backbone allows."""
        return self.varied(
            sizes={
                name: max(1, round(side * size / self.size / self._step(name))) * self._step(name)
                for name, side in self.sizes.items()
            }
        )

    def _step(self, modality: str) -> int:
        """The stride of a modality's coarsest features."""
        return 2 * self.patch if self.frozen_backbone and modality not in self.light_cameras else 32

    @property
    def patch(self) -> int:
        """The side of a ViT's patches, which timm puts in its name; otherwise 0."""
        return int(found[1]) if (found := re.search(r"_patch(\d+)", self.backbone)) else 0

    @property
    def light(self) -> "ModelConfig":
        """The config that the light backbone's extractor is built from."""
        sizes = dict.fromkeys(self.sizes, 32)
        return ModelConfig(
            backbone=self.light_backbone, sizes=sizes, widths=self.widths, decoder_widths=self.decoder_widths
        )

    @property
    def modalities(self) -> tuple[str, ...]:
        return tuple(self.sizes)

    @property
    def cameras(self) -> dict[str, Kind]:
        """Each modality's kind."""
        return {name: (USUAL_KINDS | self.kinds).get(name, "other") for name in self.sizes}

    @property
    def frozen_backbone(self) -> bool:
        return self.backbone.startswith("vit_")

    @property
    def size(self) -> int:
        """The side of the picture that all cameras are fused on."""
        return max(self.sizes.values())

    @property
    def grids(self) -> tuple[int, ...]:
        """The side of each level's fused features."""
        strides = (2, 4, self.patch // 2, self.patch, 2 * self.patch) if self.frozen_backbone else (2, 4, 8, 16, 32)
        return tuple(min(self.size // stride, self.largest_grid or self.size) for stride in strides)
