"""The look that every matplotlib figure shares."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.figure import Figure

INK, GREY, BLUE, ORANGE, GREEN = "#1c2430", "#667085", "#1d5fbf", "#c2570c", "#13795b"
_STYLE = {
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "svg.hashsalt": "riskcert",  # the same figure gives the same bytes
    "text.color": INK,
    "text.parse_math": False,  # a name may hold dollar signs
    "xtick.color": GREY,
    "ytick.color": GREY,
}
# Without dates, and without the addresses that matplotlib would sign a file with.
FORMATS: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": dict.fromkeys(("Creator", "CreationDate")),
}


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """A figure of this many inches. It opens no window, and ignores the user's matplotlibrc."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # A name may have letters that the font lacks. A box in their place harms nothing.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure(figsize=(width, height), layout="constrained")


def encoded(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=120, metadata=FORMATS[kind])
    return content.getvalue()
