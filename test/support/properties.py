"""How Hypothesis draws examples: the same ones on each run, unless AMSOD_EXAMPLES asks for so many random ones."""

import os

from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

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
if not EXPLORED:
    # Or it also draws the numbers in whichever of our modules are loaded, which depends on the tests that ran before.
    providers.is_local_module_file = lambda _: False


def examples(count):
    """For a test that is cheap enough for more examples than the usual, or slow enough for fewer."""
    return settings(max_examples=EXPLORED or count)
