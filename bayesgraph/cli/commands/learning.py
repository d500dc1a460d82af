"""The commands that make a model from a table of data."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

import bayesgraph as bg
from bayesgraph.cli.learning_options import FITTING, OF_TIME, SEARCHING, learns
from bayesgraph.cli.options import command, json_flag, output_option, takes_model
from bayesgraph.cli.printing import print_json
from bayesgraph.cli.table_options import reads_table
from bayesgraph.display.tables import cell_text, text_table
from bayesgraph.errors import BayesGraphError, warn
from bayesgraph.formats import format_module
from bayesgraph.runtime.arguments import choice, number

_model_output = output_option("MODEL", "The model file to write, or else YAML is printed.")


@command
@takes_model("structure", "A model file, an example's name, or arrows: 'A -> B; A -> C'.")
@reads_table
@_model_output
@learns([*FITTING, *OF_TIME])
@json_flag
def fit(
    structure: str, data: Any, output: str | None, learning: dict[str, Any], json: bool
) -> None:
    """Learn a model's numbers from data, and report on the fit.

    The default prior is weak, and --prior 0 is maximum likelihood. EM runs where cells are missing
    or nodes are hidden. Without --output the model goes to standard output, and the report to
    standard error.

    Examples:
      bayesgraph fit "Smoker -> Cough; Cold -> Cough" patients.csv -o cough.yaml --prior 1
      bayesgraph fit structure.yaml survey.csv -o fitted.yaml --hidden Segment=3 --bins Age=18,65
      bayesgraph fit "Mood@t-1 -> Mood -> Posts" diary.csv --by user --time day --hidden Mood=2
    """
    net = bg.fit(structure, data, **learning)
    _deliver(net, output, net.report.to_dict() if json else None, net.report)
    if output is None and not json:
        print(net.report, file=sys.stderr)


def _deliver(net: Any, output: str | None, facts: dict[str, Any] | None, summary: object) -> None:
    """Save or print the model. Print any `facts` as JSON, or else a saved model's `summary`."""
    if output is not None:
        bg.save(net, output)
    if facts is not None:
        named = {"parameters": net.parameters} if net.parameters else {}
        print_json(facts | ({"nodes": net.to_dict(), **named} if output is None else {}))
    elif output is None:
        from bayesgraph.formats import rewriting
        from bayesgraph.formats.native import yaml_format

        sys.stdout.buffer.write(rewriting.content(net, yaml_format, "standard output"))
    else:
        print(f"{summary}\nWrote {output}: {net.size_text()}".removeprefix("\n"))


@command
@reads_table
@_model_output
@click.option("--picture", "-p", metavar="FILE", help="An SVG, PNG or PDF picture to write.")
@learns([*SEARCHING, "lags", *OF_TIME])
@click.option("--bootstrap", type=int, metavar="N", help="Each arc's confidence, from N resamples.")
@click.option(
    "--consensus",
    type=float,
    metavar="SHARE",
    help="Keep the arcs that this share of the resamples has, such as 0.5.",
)
@json_flag
def learn(
    data: Any,
    output: str | None,
    picture: str | None,
    learning: dict[str, Any],
    bootstrap: int | None,
    consensus: float | None,
    json: bool,
) -> None:
    """Learn a model's arrows and numbers from a table of data.

    The model is the one that `fit` makes of the learnt arrows. The picture shows which directions
    the data cannot decide. Rows with gaps are used.

    Examples:
      bayesgraph learn survey.csv -o survey.yaml --picture survey.svg
      bayesgraph learn survey.csv -o survey.yaml --tier Age,Sex --tier Job,Pay --bootstrap 100
      bayesgraph learn panel.csv -o panel.yaml --lags 1 --by country --time year
    """
    from bayesgraph.data import Chunks
    from bayesgraph.display.picture import format_of
    from bayesgraph.learning.parameters.forms import FORMS
    from bayesgraph.learning.parameters.priors import as_prior
    from bayesgraph.learning.recipe import Recipe
    from bayesgraph.learning.structure.bootstrap import RESAMPLES, resample
    from bayesgraph.learning.structure.consensus import upheld
    from bayesgraph.learning.structure.methods import Job

    timing = {key: learning.pop(key) for key in ("lags", *OF_TIME) if key in learning}
    recipe = Recipe.of(None, learning)
    as_prior(learning.get("prior"))
    choice("forms", learning.get("forms", "auto"), FORMS)
    if consensus is not None:
        number("--consensus", consensus, most=1)
        bootstrap = RESAMPLES if bootstrap is None else bootstrap
    for path, check in ((output, format_module), (picture, format_of)):
        if path is not None:
            check(path)  # before a long search
    if timing and bootstrap is not None:
        raise BayesGraphError("Rows in time cannot be resampled. Leave out --bootstrap or --lags")
    with _notes() as notes:
        confidence = None
        if timing:
            dag = bg.learn_structure(data, **recipe.searching, **timing)
            known = [(a, b) for a, b in dag.edges if dag.link(a)[1] or a in dag.static]
            pattern = dag.dag.cpdag(known)
        else:
            job = Job.of(data, **recipe.searching)
            confidence = None if bootstrap is None else resample(job, bootstrap)
            dag = job.graph() if consensus is None else bg.consensus(confidence, consensus)
            pattern = job.cpdag(dag)
        net = bg.fit(
            dag, data, **recipe.fitting, **{k: timing[k] for k in timing.keys() - {"lags"}}
        )
        if confidence is not None:
            pattern = upheld(pattern, confidence)
        for note in (*Chunks.of(data).notes, *net.report.notes):
            warn(note)
    arcs = _arcs(dag.edges, set(pattern.directed), confidence)
    listed = text_table(list(arcs[0]), [list(arc.values()) for arc in arcs]) if arcs else ""
    _deliver(net, output, {"arcs": arcs, "notes": notes} if json else None, listed)
    if picture is not None:
        bg.draw(net if timing else pattern, picture, confidence=confidence)


@contextmanager
def _notes() -> Iterator[list[str]]:
    """Gather the warnings as plain lines, and print each once, as it comes."""
    notes: list[str] = []

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in notes:
            notes.append(str(message))
            print(cell_text(message), file=sys.stderr)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        yield notes


def _arcs(edges: Any, decided: set[tuple[str, str]], confidence: Any) -> list[dict[str, Any]]:
    """Describe each arc: its ends, whether its direction is decided, and its confidence."""
    arcs = [
        {"parent": a, "child": b, "direction": "decided" if (a, b) in decided else "undecided"}
        for a, b in edges
    ]
    if confidence is not None:
        shares = {frozenset(row[:2]): row[2] for row in confidence.itertuples(index=False)}
        for arc, ends in zip(arcs, edges, strict=True):
            arc["confidence"] = shares.get(frozenset(ends), 0.0)
    return arcs
