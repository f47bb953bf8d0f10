"""Writing the page."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from .section import Section
from .timeline import CEILING


def write_report(path: Path, sections: Sequence[Section]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(sections=sections, ceiling=CEILING)
    path.write_text(page, encoding="utf-8", errors="replace")
