import numpy as np
from PIL import Image, ImageSequence

from amsod_tools.rehearsal.rescue import write_animation


def test_the_animation_is_small_and_shows_a_mask_that_only_the_second_camera_keeps(predictor, tmp_path):
    write_animation(predictor, path := tmp_path / "demo.gif")
    assert path.stat().st_size < 1_500_000
    painted = []
    with Image.open(path) as animation:
        for frame in ImageSequence.Iterator(animation):
            coloured = np.ptp(np.array(frame.convert("RGB")), axis=2) > 40  # Smoke and darkness are grey.
            painted.append([half.mean() for half in np.hsplit(coloured, 2)])
    alone, both = np.array(painted).T
    assert alone[0] > 0.2
    assert np.count_nonzero((alone < 0.02) & (both > 0.15)) >= 5
