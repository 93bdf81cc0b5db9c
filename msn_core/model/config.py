"""What makes one MSN differ from another."""

from dataclasses import dataclass, field
from typing import Literal, get_args, get_origin, get_type_hints

from msn_core.errors import InputError

LEVELS = 5

Kind = Literal["colour", "depth", "thermal", "other"]
USUAL_KINDS: dict[str, Kind] = {"rgb": "colour", "depth": "depth", "thermal": "thermal"}

Switch = Literal["full", "no_indicator", "no_miwg", "none"]
Fusion = Literal["channel", "global", "mean", "sum"]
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
        fusion: How cameras are merged (Tables IV and VIII).
        attention_scale: Divides Eq. 12 by sqrt(N) as printed, by sqrt(H*W), or by H*W.
        attention_grid: Pool keys and queries to this side first; 0 keeps every pixel.
        largest_grid: Pool finer levels to this side before they are fused; 0 keeps every pixel.
        multi_stream: One backbone for each modality (Table IV's "+MS").
        context_blocks: Transformer blocks over the coarsest fused features. The paper has none.
        tuned_blocks: How many of a ViT's last blocks learn a low-rank change to their frozen weights.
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
        step = 28 if self.frozen_backbone else 32
        if not self.sizes or any(side <= 0 or side % step for side in self.sizes.values()):
            raise InputError(f"model.sizes needs a multiple of {step} for each modality, not {self.sizes}")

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
        strides = (2, 4, 7, 14, 28) if self.frozen_backbone else (2, 4, 8, 16, 32)
        return tuple(min(self.size // stride, self.largest_grid or self.size) for stride in strides)
