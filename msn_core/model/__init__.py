"""The modality switch network (MSN) of Huang et al., arXiv 2405.03352.

`config` and `checkpoint` import no torch, so that a warm CPU start stays light.
"""
