"""How Hypothesis draws examples: the same ones on each run, unless AMSOD_EXAMPLES asks for so many random ones."""

import os

from hypothesis import HealthCheck, settings

EXPLORED = int(os.environ.get("AMSOD_EXAMPLES", "0"))
settings.register_profile(
    "amsod",
    derandomize=not EXPLORED,
    max_examples=EXPLORED or 100,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("amsod")


def examples(count):
    """For a test that is cheap enough for more examples than the usual, or slow enough for fewer."""
    return settings(max_examples=EXPLORED or count)
