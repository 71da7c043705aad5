"""Self-contained HTML pages: a package's template, the shared style, and inlined pictures."""

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import pandas as pd
from markupsafe import Markup

from steerlab_common.files import write_text
from steerlab_common.release import release_text

if TYPE_CHECKING:  # most pages have no figure, and matplotlib takes half a second to load
    from matplotlib.figure import Figure


def write_page(path: Path, package: str, template: str, **values: object) -> None:
    """Render `package/templates/template`, which extends `page.html`. Text is escaped."""
    loaders = [jinja2.PackageLoader(package), jinja2.PackageLoader("steerlab_common")]
    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(table=_html_table)
    write_text(path, pages.get_template(template).render(values, release=release_text()))


def data_uri(picture: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def figure_uri(figure: "Figure") -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return data_uri(png.getvalue(), "png")


def plot_text(text: object) -> str:
    """Users' text for a plot label: matplotlib would read dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


def _html_table(table: pd.DataFrame, decimals: int = 1) -> Markup:
    number = f"{{:.{decimals}f}}".format
    return Markup(table.to_html(index=False, border=0, na_rep="", float_format=number))
