"""`riskcert score`."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from riskcert import language_api
from riskcert.cli import options


def score(
    folder: Annotated[Path, Argument(help="The --out folder of a finished run.")],
    data: Annotated[Path, Argument(help="Other text, in any form that `riskcert lm` reads.")],
    text_field: Annotated[
        str | None, Option(metavar="NAME", help="The field with the text, if not the run's.")
    ] = None,
    encoding: Annotated[str, Option(metavar="NAME", help="Of text files.")] = "utf-8",
    as_json: options.Json = False,
    seed: options.Seed = 0,
) -> None:
    """Measure a certified model on other data."""
    from riskcert.report.language import describe_score

    result = language_api.score(
        folder, data, text_field=text_field, encoding=encoding, progress=True
    )
    if as_json:
        print(json.dumps(dataclasses.asdict(result), indent=1))
    else:
        means, level = result.metrics, result.level
        print(describe_score(means, result.documents, result.tokens, level, result.certified))
