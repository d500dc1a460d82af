"""Learn a network's numbers from data, and bring them up to date with more."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from bayesgraph.data import Chunks, encode, infer_variables
from bayesgraph.data.columns.types import Bins, too_many_numbers, with_more_states
from bayesgraph.data.sequences import Timing
from bayesgraph.dynamic import DynamicNetwork
from bayesgraph.errors import DataError, ModelError, listing
from bayesgraph.learning.parameters.counted_data import MOST_KEPT_BYTES, Sample
from bayesgraph.learning.parameters.em import ROUGH_TOL, Schedule
from bayesgraph.learning.parameters.forms import FORMS, with_forms
from bayesgraph.learning.parameters.maximising import History, solve
from bayesgraph.learning.parameters.priors import as_prior
from bayesgraph.learning.parameters.problem import Problem
from bayesgraph.learning.parameters.roles import Structure, open_data, opened_structure, pose
from bayesgraph.learning.parameters.state_counts import best_counts
from bayesgraph.network import Network
from bayesgraph.runtime.arguments import choice
from bayesgraph.runtime.settings import format_bytes


def fit(
    structure: Any,
    data: Any,
    prior: Any = None,
    hidden: Mapping[str, Any] | Collection[str] | None = None,
    *,
    weights: Any = None,
    fixed: Collection[str] = (),
    states: Mapping[str, Sequence[Any]] | None = None,
    bins: Bins = None,
    categorical: Collection[str] = (),
    continuous: Collection[str] = (),
    forms: str = "auto",
    max_iter: int = 1000,
    tol: float = 1e-9,
    restarts: int | None = None,
    seed: int | None = 0,
    init: str = "auto",
    by: Any = None,
    time: Any = None,
    every: Any = None,
) -> Any:
    """Return a new network with its numbers learnt from data. `net.report` says how that went.

    `structure` is a DAG, its text, a Network or a model's path. `data` is a DataFrame, the path of
    a CSV, TSV or Parquet file, or a Dask DataFrame. Every row is used: EM runs by itself where
    cells are missing or nodes are hidden.

    - `prior`: by default a weak one, under which nothing is impossible or certain. Or else a
      pseudo-count a cell (0 is maximum likelihood), a `BDeu` or a `Dirichlet`.
    - `hidden`: the nodes with no column, each with its states, their number, `"auto"` for the
      number with the best BIC, or `"continuous"`.
    - `weights`: a column's name, or one number a row.
    - `fixed`: the nodes that keep the numbers they have in `structure`.
    - `states`: the states of some nodes, in order. Otherwise they are the model's or the data's.
    - `bins`, `categorical`, `continuous`: how to read columns of numbers. A measurement stays one,
      unless `bins` is a number of bins for them all, or maps its name to a number or to edges.
    - `forms`: `"auto"` chooses each bare node's kind, transform and curves by BIC. `"plain"` gives
      straight lines only.
    - `max_iter`, `tol`: EM stops after `max_iter` rounds, or when a round gains less than `tol`
      a row. `tol=0` runs them all.
    - `restarts`, `seed`: the number of starts in all; by default 8 with hidden nodes, or else 1.
    - `init`: the first start. `"network"` is exactly the numbers in `structure`, and `"data"`
      ignores them. `"auto"` uses them where it can, without their zeros and ties.
    - `by`, `time`, `every`: for a `DynamicNetwork`, or arrows with lags such as `X@t-1`, the
      columns that name each row's sequence and its time, and the length of a step.

    >>> data = {"Rain": ["no", "no", "no", "yes"], "Wet": ["no", "no", "yes", "yes"]}
    >>> bg.fit("Rain -> Wet", data, prior=1).table("Wet").round(2)
    array([[0.6 , 0.4 ],
           [0.33, 0.67]])
    """
    schedule = Schedule(max_iter, tol, restarts, seed, init)
    forms, timing = choice("forms", forms, FORMS), Timing(by, time, every)
    options: dict[str, Any] = {"bins": bins, "categorical": categorical, "continuous": continuous}
    options |= {"fixed": fixed, "states": states, "weights": weights}
    structure = opened_structure(structure, data, timing)
    if isinstance(structure, DynamicNetwork):
        from bayesgraph.learning.over_time.tied_fitting import TiedFit

        tied = TiedFit(structure, data, timing, as_prior(prior), forms)
        return _with_best_counts(partial(tied.fitted, **options), hidden, schedule)
    given = Structure.of(structure)
    aside = given.aside()
    nodes = [node for at, node in enumerate(given.nodes) if at not in aside]

    def fitted(hidden: Any, schedule: Schedule, notes: Sequence[str]) -> Network:
        posed = pose(nodes, data, as_prior(prior), hidden=hidden, **options)
        schedule.require_start(posed.problem.nodes)
        encoded = encoded_for(posed.problem, posed.chunks, weights)
        problem, chosen = with_forms(posed.problem, encoded, forms)
        sample = Sample.of(problem, encoded, split=init == "network" or tol == 0)
        about = (
            given.name,
            given.description,
            posed.inferred,
            (*posed.notes, *chosen, *notes),
            posed.types,
        )
        written = [node for node in given.nodes if node.source], given.extras
        history = History(problem, schedule, *about, forms=forms, written=written, aside=aside)
        return solve(history, sample)

    return _with_best_counts(fitted, hidden, schedule)


def _with_best_counts(fitted: Callable[..., Any], hidden: Any, schedule: Schedule) -> Any:
    """Fit, with the number of states that has the best BIC for each hidden node that is "auto"."""
    asked = dict(hidden) if isinstance(hidden, Mapping) else {}
    if not (names := [n for n, own in asked.items() if isinstance(own, str) and own == "auto"]):
        return fitted(hidden, schedule, ())
    rough = replace(schedule, tol=max(schedule.tol, ROUGH_TOL))
    counts, notes = best_counts(names, lambda own: fitted({**asked, **own}, rough, ()).report.bic)
    return fitted(asked | counts, schedule, notes)


def update(net: Network, data: Any, *, weights: Any = None) -> Network:
    """Return the network that `fit` gives on `net`'s data and `data` together.

    The prior and the other options are those of the first fit. Bins keep their edges, and nodes
    their forms. States that came from the data may gain new ones.

    >>> net = bg.fit("Coin", {"Coin": ["heads", "tails"]}, prior=0)
    >>> bg.update(net, {"Coin": ["heads", "heads"]}).table("Coin")
    array([0.75, 0.25])
    """
    if isinstance(net, DynamicNetwork):
        raise ModelError("A dynamic network cannot be updated. Fit it again, to all of the rows")
    history = getattr(getattr(net, "report", None), "history", None)
    if history is None:
        raise ModelError(
            "Only a network straight from fit or update remembers its counts. For any other, say"
            " how many rows it stands for: fit(net, data, prior=Dirichlet(net, size=1000))"
        )
    if history.sample is None:
        raise ModelError(
            f"The rows that this fit needs took over {format_bytes(MOST_KEPT_BYTES)}, so they"
            " were not kept. Call fit on all the data, with this network as its structure"
        )
    problem, old = history.problem, history.sample
    names = [variable.name for variable in problem.observed]
    chunks = open_data(data, problem.observed, names, weights)
    found = infer_variables(chunks, history.inferred, categorical=list(history.inferred)).variables
    grown = {name: with_more_states(problem.variables[name], new) for name, new in found.items()}
    wider = {name: new for name, new in grown.items() if new != problem.variables[name]}
    if grew := [n for n in wider if not history.inferred[n] and too_many_numbers(wider[n].states)]:
        raise DataError(
            f"{listing(grew)} was read as categories, but now has the many values of a measurement."
            " Call fit on all the data, or name it as categorical or continuous in the first fit"
        )
    problem, sample = old.widened(problem, wider) if wider else (problem, old)
    more = Sample.of(problem, encoded_for(problem, chunks, weights), split=bool(old.partial))
    written = history.written[0], net.extras  # which may have changed since the fit
    return solve(replace(history, problem=problem, written=written), sample.plus(more, problem))


def encoded_for(problem: Problem, chunks: Chunks, weights: Any) -> Chunks:
    """Return the chunks as `Rows` of the problem's observed variables."""
    read = partial(encode, variables=problem.observed, weights=weights, taken=chunks.taken)
    encoded = chunks.map(read)
    return encoded.keep() if chunks.in_memory else encoded
