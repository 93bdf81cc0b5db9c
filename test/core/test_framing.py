import cv2
import numpy as np

from msn_core.data.framing import object_share, random_framing, reframe
from support import scenes


def test_wider_views_shrink_the_object_without_repeating_it():
    mask = scenes.disc((400, 300), radius=0.3).astype(np.uint8) * 255
    rng, shares = np.random.default_rng(0), []
    for _ in range(200):
        framing = random_framing(mask, rng, plain=False)
        framed, small = reframe(mask, framing, 128), reframe(cv2.resize(mask, (80, 60)), framing, 128, nearest=True)
        assert cv2.connectedComponents((framed > 127).astype(np.uint8))[0] == 2
        assert scenes.iou(framed, small > 127) > 0.9
        shares.append(object_share(framed) / object_share(mask))
    assert min(shares) < 0.5 < 1.3 < max(shares)


def test_the_papers_framing_stays_inside_the_picture():
    mask, rng = np.full((30, 40), 255, np.uint8), np.random.default_rng(0)
    for _ in range(100):
        corners = random_framing(mask, rng, plain=True).affine @ [[0, 0, 1, 1], [0, 1, 0, 1], [1, 1, 1, 1]]
        assert corners.min() >= 0
        assert corners.max() <= 1
