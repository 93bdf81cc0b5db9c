"""`amsod prepare` where the backbone cannot be had, as in an install with no network."""

from amsod_tools.cli import prepare


def test_an_install_goes_on_with_fast_but_a_named_model_fails(amsod, monkeypatch):
    monkeypatch.setattr(prepare, "best_for", lambda device: {"accurate": ""})
    outcome = amsod("prepare", "--device", "cpu")
    assert outcome.code == 0 and "| fast " in outcome.out and "accurate" not in outcome.out
    assert len(outcome.complaints) == 1 and "going on with fast, not accurate" in outcome.complaints[0]
    named = amsod("prepare", "accurate", "--device", "cpu")
    assert named.code != 0 and not named.out and "AMSOD_BACKBONE_DIR" in named.complaints[0]
