"""The paper's two modes of testing (Table II), and its figures for them."""

from collections.abc import Mapping

from msn_core.evaluation.metrics import Scores
from msn_core.modalities import Subset

JOINT = "joint"
# MAE and mean F on AM-XD (Table III), and on its RGB-D-T scenes alone (Table V).
PAPER_POOLED = {
    "rgb": (0.055, 0.803),
    "depth": (0.064, 0.700),
    "thermal": (0.044, 0.769),
    "rgb,depth": (0.035, 0.850),
    "rgb,thermal": (0.038, 0.833),
    "depth,thermal": (0.0065, 0.740),
    "rgb,depth,thermal": (0.0035, 0.841),
    JOINT: (0.049, 0.816),
}
PAPER_SAME_SCENES = {
    "rgb": (0.0062, 0.7653),
    "depth": (0.0190, 0.4396),
    "thermal": (0.0078, 0.7386),
    "rgb,depth": (0.0046, 0.7947),
    "rgb,thermal": (0.0036, 0.8383),
    "depth,thermal": (0.0056, 0.7463),
    "rgb,depth,thermal": (0.0035, 0.8410),
}


def pool(by_set: Mapping[str, Mapping[Subset, Scores]]) -> dict[str, Scores]:
    """Sole mode: each subset over all the sets that have it. Joint mode: each set with all of its cameras."""
    pooled: dict[str, Scores] = {}
    for scores in by_set.values():
        for subset, found in scores.items():
            pooled.setdefault(",".join(subset), Scores()).merge(found)
        pooled.setdefault(JOINT, Scores()).merge(scores[max(scores, key=len)])
    return dict(sorted(pooled.items(), key=lambda item: (item[0] == JOINT, item[0].count(","))))
