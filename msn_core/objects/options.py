"""What a stream makes of the network's maps."""

from dataclasses import dataclass, field

from msn_core.errors import InputError
from msn_core.objects.workspace import Workspace


@dataclass(frozen=True)
class Options:
    """Each number is from 0 to 1.

    Attributes:
        threshold: The probability above which a pixel belongs to an object.
        min_area: The least share of the picture, or of the workspace's crop, that an object covers.
        smoothing: The last mask's greatest share in the next. With 0, only the ids depend on earlier frames.
    """

    threshold: float = 0.5
    min_area: float = 0.001
    smoothing: float = 0.95
    workspace: Workspace = field(default_factory=Workspace)

    def __post_init__(self) -> None:
        for name in ("threshold", "min_area", "smoothing"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {getattr(self, name)}")
