"""Draws the pictures of `gpusim-run --plot`, which starts this in a Python of its own."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from .._errors import Error
from .._folder import read
from .._names import stem_of
from .._results import Results
from .figures import add_texts, draw_plot, path_of, views_of
from .plot import Plot, find_plots

MOST_PICTURES = 1000
DOTS_AN_INCH = 200
_REMARK, _FAILURE = b"\1", b"\2"


class Picture(NamedTuple):
    file: str
    path: str  # as titles and messages name the array
    plot: Plot
    view: str


def pictures_of(results: Results) -> Iterator[Picture]:
    for name, result in results.items():
        for key, plot in find_plots(result):
            parts = [str(part + 1) if isinstance(part, int) else stem_of(part) for part in key]
            for view in views_of(plot):
                file = ".".join([stem_of(name), *parts, *[view] * (view != "value"), "png"])
                yield Picture(file, path_of(name, key), plot, view)


def render(picture: Picture, info: Any) -> bytes:
    axes, notes = draw_plot(picture.plot, picture.view, Figure, {})
    stopped = ", of a run that was stopped" * info.partial
    notes.insert(0, f"{info.samples:,} sample{'s' * (info.samples != 1)}{stopped}.")
    figure: Any = axes[0].figure
    title = f"{info.model}: {picture.path}"
    add_texts(figure, title, notes)
    labels = [
        text for ax in figure.axes for text in (ax.get_title(), ax.get_xlabel(), ax.get_ylabel())
    ]
    description = "".join(f"{line}\n" for line in (title, *labels, *notes) if line)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=DOTS_AN_INCH, metadata={"Description": description})
    return png.getvalue()


def write_pictures(folder: str, folder_name: str, remark: Callable[[str], object]) -> None:
    """Adds pictures to the results in `folder`, which messages call `folder_name`."""
    results = read(folder)
    taken: set[str] = set()
    for picture in pictures_of(results):
        shown = f"{folder_name}/{picture.file}"
        if len(taken) == MOST_PICTURES:
            remark(f"warning: only the first {MOST_PICTURES} pictures were drawn")
            break
        if picture.file in taken:
            raise Error(
                f"{shown} holds another picture, so '{picture.path}' cannot have it: "
                "rename a result or field"
            )
        taken.add(picture.file)
        if picture.plot.problem and picture.view == "value":
            remark(f"warning: '{picture.path}' is drawn without its `plot`: {picture.plot.problem}")
        try:
            png = render(picture, results.info)
        except Exception as error:  # one picture is not worth the run's other files
            remark(f"warning: '{picture.path}' could not be drawn: {error!r}")
            continue
        try:
            with open(os.path.join(folder, picture.file), "wb") as file:
                file.write(png)
        except OSError as error:
            raise Error(f"cannot write {shown}: {error.strerror}") from error
    if not taken:
        remark(
            "note: there is nothing to plot; pictures are drawn of histograms, arrays and records"
        )


def main(folder: str, folder_name: str) -> None:
    """Prints its messages in the form that driver/api/plotter.c reads."""

    def say(text: str, kind: bytes = _REMARK) -> None:
        sys.stdout.buffer.write(b"\0" + kind + text.encode(errors="surrogateescape") + b"\0")
        sys.stdout.flush()

    matplotlib.rcdefaults()
    warnings.simplefilter("ignore")  # such as of letters that the font lacks
    try:
        write_pictures(folder, folder_name, say)
    except Error as error:
        say(str(error), _FAILURE)
