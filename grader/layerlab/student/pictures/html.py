"""Galleries as HTML, with no script and nothing to fetch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from layerlab.drawing import Heatmap, Images
from layerlab.formats.codec import Array
from layerlab.grading.views import pages
from layerlab.student.pictures import pixels, plots
from layerlab.student.pictures.gallery import Gallery

MOST_SLICES = 12
# Up to this size a grid shows its numbers, and beyond it is an image.
_ROWS, _COLUMNS = 20, 12


@dataclass
class Tile:
    label: str
    image: str = ""
    cells: list[list[tuple[str, str]]] = field(default_factory=list)
    """Each entry's number and its colour."""


def to_html(galleries: Sequence[Gallery]) -> str:
    """A fragment that takes on the colours of the page or the notebook around it."""
    return _render("gallery.html", galleries)


def to_page(galleries: Sequence[Gallery], assignment: str) -> str:
    return _render("gallery_page.html", galleries, assignment)


def _render(template: str, galleries: Sequence[Gallery], assignment: str = "") -> str:
    with np.errstate(all="ignore"):
        return pages.render(
            template,
            galleries=galleries,
            assignment=assignment,
            kind_of=lambda figure: type(figure).__name__,
            box=plots,
            image_tiles=_image_tiles,
            heatmap_tiles=_heatmap_tiles,
        )


def _image_tiles(figure: Images) -> list[Tile]:
    everything = np.concatenate([[], *(image.ravel() for image in figure.images)])
    tiles = []
    for image, label in zip_longest(figure.images, figure.labels[: len(figure.images)]):
        values = everything if figure.same_scale else image
        if figure.signed:
            rgba = pixels.tints(image, pixels.reach(values))
        else:
            finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
            rgba = pixels.greys(image, finite.min(), finite.max())
        tiles.append(Tile(label or "", pixels.png(rgba)))
    return tiles


def _heatmap_tiles(figure: Heatmap) -> tuple[list[Tile], int]:
    """The slices that are shown, those with wrong entries before all, and how many there are."""
    if not figure.values.size:
        return [], 0
    values = np.atleast_2d(figure.values)
    wrong = None if figure.wrong is None else figure.wrong.reshape(values.shape)
    places = list(np.ndindex(values.shape[:-2]))
    labels = {place: f"[{', '.join(map(str, place))}]" for place in places if place}
    labels |= dict(zip(places, figure.labels, strict=False))
    ranked = places if wrong is None else sorted(places, key=lambda place: not wrong[place].any())
    scale, tiles = pixels.reach(values), []
    for place in sorted(ranked[:MOST_SLICES]):
        rgba = pixels.tints(values[place], scale) if wrong is None else pixels.marks(wrong[place])
        if values.shape[-2] > _ROWS or values.shape[-1] > _COLUMNS:
            tiles.append(Tile(labels.get(place, ""), pixels.png(rgba)))
        else:
            tiles.append(Tile(labels.get(place, ""), cells=_cells(values[place], rgba)))
    return tiles, len(places)


def _cells(values: Array, rgba: Array) -> list[list[tuple[str, str]]]:
    # Not at full strength, or the number could not be read.
    return [
        [
            (f"{value + 0:.3g}", f"rgba({r},{g},{b},{0.7 * a / 255:.2f})")
            for value, (r, g, b, a) in zip(row, colours, strict=True)
        ]
        for row, colours in zip(values.tolist(), rgba.tolist(), strict=True)
    ]
