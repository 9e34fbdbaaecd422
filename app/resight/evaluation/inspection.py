"""One picture of how a tracklet is described: the walking-cycle paper's figures 3, 5 and 7."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.cycles import choose_frames, measure_tracklet
from resight.descriptors.extractor import Extractor
from resight.descriptors.gait import Gait
from resight.descriptors.pooling import pool
from resight.domain.arrays import Crop, Floats
from resight.domain.selection import Selection

CYCLE_COLOURS = ("#1b7837", "#762a83", "#b35806", "#253494")
TITLE_CHARACTERS = 80


@dataclass(frozen=True)
class Inspection:
    frame_count: int
    gaits: dict[range, Gait]
    selection: Selection
    chosen: ChosenFrames
    frame_maps: Floats
    """[chosen crops, rows, columns, channels]."""
    pooled_maps: Floats
    """[cycles, rows, columns, channels]."""

    @classmethod
    def of(cls, frames: Sequence[Crop], fps: float | None, extractor: Extractor) -> "Inspection":
        gaits = measure_tracklet(frames, fps)
        selection = choose_frames(len(frames), gaits)
        chosen = ChosenFrames.of(frames, selection)
        shape = extractor.network.map_shape
        maps = extractor.feature_maps(chosen.crops)[:, shape.prefix :].cpu()
        maps = maps.reshape(len(maps), shape.rows, shape.columns, shape.channels)
        pooled = pool(maps, chosen.cycles, "max")
        return cls(len(frames), gaits, selection, chosen, maps.numpy(), pooled.numpy())


def draw(inspection: Inspection, name: str) -> bytes:
    """Return a PNG."""
    selection = inspection.selection
    heights = (2.8, 0.5 + 2.3 * len(selection.cycles))
    figure = Figure((11, 0.7 + sum(heights)), layout="constrained")
    name = "".join(letter if letter.isprintable() else "?" for letter in name[:TITLE_CHARACTERS])
    count = f"{len(selection.frames)} of {inspection.frame_count:,} frames chosen"
    figure.suptitle(f"{name}: {count}\n{selection.reason}", parse_math=False, usetex=False)
    above, below = figure.subfigures(2, 1, height_ratios=heights, squeeze=False)[:, 0]
    _draw_profiles(above, inspection)
    _draw_cycles(below, inspection)
    png = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # a name in another script
        figure.savefig(png, format="png", dpi=100)
    return png.getvalue()


def _draw_profiles(area: SubFigure, inspection: Inspection) -> None:
    """A panel for each stretch that was measured, which is the whole of all but long tracklets."""
    panels = area.subplots(1, len(inspection.gaits), sharey=True, squeeze=False)[0]
    for axes, (stretch, gait) in zip(panels, inspection.gaits.items(), strict=True):
        axes.set(xlabel="frame", xlim=(stretch.start - 1, stretch.stop))
        axes.locator_params(axis="x", integer=True)
        axes.plot(gait.times, gait.energy, color="#4393c3", linewidth=1, label="raw")
        style, label = "-" if gait.step_frames else ":", "regularised (dotted where unclear)"
        axes.plot(gait.times, gait.regularised, style, color="#d6604d", linewidth=2, label=label)
        _mark_chosen(axes, gait, inspection.selection)
        if not len(gait.times):
            axes.set_yticks([])
            axes.set_title("no flow was measured", fontsize="medium")
    panels[0].set_ylabel("flow energy (pixels)")
    if any(len(gait.times) for gait in inspection.gaits.values()):
        area.legend(handles=panels[0].lines[:2], loc="outside upper right", ncols=2, frameon=False)


def _mark_chosen(axes: Axes, gait: Gait, selection: Selection) -> None:
    for index, cycle in enumerate(selection.cycles):
        for frame in cycle:
            axes.axvline(frame, color=_colour(index), linewidth=0.8, alpha=0.6)
        if gait.step_frames:
            levels = np.interp(cycle, gait.times, gait.regularised)
            axes.plot(cycle, levels, "o", color=_colour(index))


def _draw_cycles(area: SubFigure, inspection: Inspection) -> None:
    """A row for each cycle: its frames, their feature maps, and the maps' maximum."""
    chosen, selection = inspection.chosen, inspection.selection
    widest = max(map(len, chosen.cycles))
    frame_maps, pooled_maps = _as_colours(inspection.frame_maps, inspection.pooled_maps)
    grid = area.subplots(len(chosen.cycles), 2 * widest + 1, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for row, (frames, positions) in enumerate(zip(selection.cycles, chosen.cycles, strict=True)):
        for column, (frame, position) in enumerate(zip(frames, positions, strict=True)):
            _tile(grid[row, column], chosen.crops[position], f"frame {frame}", row)
            _tile(grid[row, widest + column], frame_maps[position], f"maps of {frame}", row)
        _tile(grid[row, -1], pooled_maps[row], "pooled", row)
    area.supxlabel(
        "Maps show the three channels that vary most as red, green and blue, on one scale. "
        "Pooling keeps the brightest of each.",
        fontsize="medium",
    )


def _as_colours(frame_maps: Floats, pooled_maps: Floats) -> tuple[Floats, Floats]:
    """Real channels, not a projection of them, so that the maximum can be checked by eye."""
    # Quantiles, as a ViT has a few huge tokens that would set both the choice and the scale.
    low, lower, upper, high = np.percentile(frame_maps, (2, 25, 75, 98), axis=(0, 1, 2))
    shown = np.argsort(lower - upper)[:3]
    span = np.maximum(high - low, 1e-6)[shown]
    before, after = ((maps[..., shown] - low[shown]) / span for maps in (frame_maps, pooled_maps))
    return before.clip(0, 1).astype(np.float32), after.clip(0, 1).astype(np.float32)


def _tile(axes: Axes, picture: Crop | Floats, title: str, cycle: int) -> None:
    axes.imshow(picture, extent=(0, 1, 0, 2), interpolation="nearest")
    axes.set_title(title, color=_colour(cycle), fontsize="small")


def _colour(cycle: int) -> str:
    return CYCLE_COLOURS[cycle % len(CYCLE_COLOURS)]
