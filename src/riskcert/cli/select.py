"""`riskcert select`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from riskcert import api
from riskcert.cli import options
from riskcert.errors import InputError, RequirementError

if TYPE_CHECKING:
    from riskcert.certify.comparison import Comparison


def select(
    table: Annotated[
        Path,
        Argument(help="CSV or Parquet: a row for each example, a column for each candidate."),
    ],
    scores: options.Scores = False,
    losses: options.Losses = False,
    value_range: options.Range = (0.0, 1.0),
    delta: options.Delta = 0.05,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="gaffke, kl, log-mean, hoeffding, anchored (for near-copies), gibbs, "
            "gibbs-mcallester or rademacher. Choose before you see the results.",
        ),
    ] = "gaffke",
    two_sided: options.TwoSided = False,
    pick: Annotated[
        str | None, Option(metavar="NAME", help="Certify this candidate, not the best observed.")
    ] = None,
    candidates: options.Candidates = None,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="Prior weights: a name and a weight on each line.")
    ] = None,
    baseline: Annotated[
        str | None,
        Option(metavar="NAME", help="Also bound the gain over this candidate, named beforehand."),
    ] = None,
    best_set: Annotated[
        bool, Option("--best-set", help="Also list the candidates that may truly be best.")
    ] = False,
    compare: Annotated[
        bool, Option("--compare", help="Also show what each other method would give.")
    ] = False,
    missing: Annotated[
        str | None, Option(metavar="worst", help="Fill empty cells against the claim.")
    ] = None,
    id_column: Annotated[
        str | None, Option(metavar="NAME", help="The column of example ids.")
    ] = None,
    require: Annotated[
        float | None, Option(metavar="VALUE", help="Exit with 1 if the bound is worse than this.")
    ] = None,
    out: options.Out = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
) -> None:
    """Certify the best of many candidates scored on one evaluation set."""
    options.refuse_both(scores, losses)
    if not scores and not losses:
        raise InputError(
            f"{table}: the file does not say which way is better; add --scores (higher is better) "
            "or --losses (lower is better)"
        )
    comparisons: list[Comparison] = []
    missed = None
    try:
        certificate = api.select(
            scores=table if scores else None,
            losses=table if losses else None,
            range=value_range,
            delta=delta,
            method=method,
            two_sided=two_sided,
            pick=pick,
            candidates=candidates,
            weights=weights,
            baseline=baseline,
            best_set=best_set,
            compare=comparisons.append if compare else False,
            missing=missing,
            id_column=id_column,
            require=require,
            out=out,
            seed=seed,
        )
    except RequirementError as error:
        certificate, missed = error.certificate, error
    options.show_selection(certificate, out, as_json)
    for comparison in comparisons:
        from riskcert.report.comparison import describe_comparison

        # With --json, standard output is the certificate alone.
        text = describe_comparison(comparison, certificate, method)
        print(f"\n{text}", file=sys.stderr if as_json else sys.stdout)
    if missed is not None:
        raise missed
    if require is not None and not as_json:
        print(f"Requirement met: the bound reaches {require}.")
