def test_with_no_backbone_an_install_goes_on_with_fast_but_a_named_model_fails(amsod):
    code, out, (line,) = amsod("prepare", "--device", "cpu")
    assert (code, "| fast " in out, "balanced" in out) == (0, True, False)
    assert "going on with fast, not balanced" in line
    code, out, (line,) = amsod("prepare", "balanced")
    assert (code, out, "AMSOD_BACKBONE_DIR" in line) == (1, "", True)


def test_with_the_backbone_it_readies_and_times_both_models(amsod, backbone):
    code, out, _ = amsod("prepare", "--device", "cpu")
    assert (code, [line.split("|")[1].strip() for line in out.splitlines()[2:]]) == (0, ["balanced", "fast"])
