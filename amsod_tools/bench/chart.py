"""Accuracy against frame rate, for our models and their peers. Needs the `plot` extra."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from amsod_tools.bench.timing import Row
from msn_core.modalities import COLOUR

# A peer whose name ends in this is drawn beside the one without it, at the same score.
INT8 = "-int8"
OURS, PEERS = "tab:blue", "tab:orange"


def chart(rows: Sequence[Row], scores: Mapping[str, float], measure: str) -> Figure:
    """`rows` are from `peers.networks`, and ours are drawn with colour alone. A peer with no score is a line."""
    rates = {row["network"]: 1000 / row["p50 ms"] for row in rows if "," not in str(row["pictures"])}
    ours = sorted((row["network"] for row in rows if row["pictures"] == COLOUR), key=rates.__getitem__)
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="frames a second, network alone", ylabel=measure)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(which="both", alpha=0.2)
    scored = [name for name in ours if name in scores]
    axes.plot([rates[name] for name in scored], [scores[name] for name in scored], "o-", color=OURS, label="amsod")
    for name, rate in rates.items():
        family = name.removesuffix(INT8)
        if family in scores and name not in ours:
            face, label = ("white", "a peer in int8") if name != family else (PEERS, "a peer")
            axes.plot(rate, scores[family], "s", color=PEERS, markerfacecolor=face, label=label)
            axes.plot([rate, rates.get(family, rate)], [scores[family]] * 2, color=PEERS, zorder=1)
        elif name not in ours:
            axes.axvline(rate, color=f"C{2 + list(rates).index(name)}", linestyle=":", label=f"{name}, speed only")
        if name in scores:
            offset, side = ((7, 4), "left") if name in ours else ((0, -15), "center")
            axes.annotate(name, (rate, scores[name]), offset, textcoords="offset points", ha=side)
    axes.margins(0.12)
    handles = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    axes.legend(handles.values(), handles.keys(), loc="lower left")
    return figure
