import numpy as np
import pytest

from msn_core.data.sets import MASK
from msn_core.evaluation.hardships import trials


@pytest.mark.parametrize(
    "near_to_far", [np.uint16([[500, 1000, 3000]]), np.uint8([[250, 150, 40]])], ids=["mm", "8-bit"]
)
def test_only_what_lies_behind_the_object_goes_out_of_range(near_to_far):
    (change,) = (trial.change for trial in trials(("depth",)) if trial.condition == "background out of range")
    changed = change({"depth": near_to_far, MASK: np.uint8([[0, 255, 0]])})
    assert changed["depth"].tolist() == [[*near_to_far[0, :2], 0]]
