"""The ratios as bars, each with a mark at its target."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from compare.row import Row

# Colour-blind readers can tell these apart.
COLOURS = {"met": "#0072b2", "missed": "#e69f00", "no target": "#999999"}


def draw(rows: list[Row], file: Path) -> None:
    # Labels stay text, which keeps the file small. A fixed salt and no date make it reproducible.
    matplotlib.rcParams["svg.fonttype"] = "none"
    matplotlib.rcParams["svg.hashsalt"] = "hushmath"
    matplotlib.rcParams["font.size"] = 9
    faster = [row for row in rows if not row.at_most]
    longer = [row for row in rows if row.at_most]
    panels = [
        (title, group)
        for title, group in [
            ("Times as fast: more is better", faster),
            ("Times as long: less is better", longer),
        ]
        if group
    ]
    figure = Figure(figsize=(9, 1.5 + 0.21 * len(rows)), layout="constrained")
    grid = figure.add_gridspec(len(panels), height_ratios=[len(group) for _, group in panels])
    for index, (title, group) in enumerate(panels):
        axes, places = figure.add_subplot(grid[index]), range(len(group))
        colours = [COLOURS[row.verdict] for row in group]
        axes.barh(places, [row.ratio or 0 for row in group], color=colours, height=0.7)
        for place, row in enumerate(group):
            if row.target:
                axes.scatter(row.target, place, s=110, marker="|", color="black")
            label = row.shown_ratio or "not measured"
            point = (max(row.ratio or 0, row.target or 0), place)
            axes.annotate(label, point, (5, 0), textcoords="offset points", va="center")
        axes.set_yticks(places, [row.name for row in group])
        axes.set_ylim(len(group) - 0.4, -0.6)
        axes.tick_params(axis="y", left=False)
        axes.margins(x=0.1)
        axes.set_xlabel(title)
        axes.spines[["top", "right"]].set_visible(False)
    target = Line2D([], [], color="black", marker="|", markersize=10, linestyle="", label="target")
    handles = [*(Patch(color=colour, label=label) for label, colour in COLOURS.items()), target]
    figure.legend(handles=handles, loc="outside upper right", ncols=4, frameon=False)
    figure.savefig(file, metadata={"Date": None, "Creator": None})
