"""How the probability of the evidence hangs on each of many variables, from one backward pass."""

from collections.abc import Callable
from decimal import Decimal, localcontext
from itertools import chain
from typing import Any

import numpy as np

from bayesgraph.engine.more_digits import run_in_pairs, times
from bayesgraph.engine.plans import gradient_window, marginal_window
from bayesgraph.inference.discrete.case import Case, Prepared
from bayesgraph.inference.discrete.exact import settle
from bayesgraph.inference.interface import Failures, Leverage
from bayesgraph.runtime.memory import over_budget

_MOST_WORK = 2e9  # multiplications, in pairs of floats
_MOST_DECIMAL_WORK = 30_000
_DECIMALS = 340
_LEAST = 1e-270  # below this, the low part of a pair is no longer a float


def _options(case: Case, failures: Failures) -> dict[str, Any] | None:
    """Return the query. There is none if every root's gradient is the same in all its states."""
    model, kept = case.model, failures.kept
    if not kept:
        roots, factors = [not model.parents(v) for v in failures.variables], model.factors
        each = zip(failures.variables, failures.starts.tolist(), roots, strict=True)
        own = ((gradient_window if root else marginal_window)(at, (v,)) for v, at, root in each)
        shifts = np.take(factors.starts, failures.variables) - failures.starts
        places = shifts.repeat(failures.sizes) + np.arange(len(failures.failed))
        priors = factors.theta[places * np.repeat(roots, failures.sizes)]  # the first entry is 1
        kept.update(windows=tuple(chain.from_iterable(own)), priors=priors, roots=all(roots))
    if kept["roots"] and not case.observed:
        return None
    return {"results": kept["windows"], "each": len(failures.failed), "whole": True, "effort": 12}


def _prepared(case: Case, failures: Failures) -> Prepared | None:
    return case.prepare(**options) if (options := _options(case, failures)) else None


def leverage(case: Case, failures: Failures) -> Leverage:
    """A root's values are its gradient, which has a meaning even where its prior is 0."""
    options, priors = _options(case, failures), failures.kept["priors"]
    if options is None:
        return Leverage(0.0, priors, np.ones(len(priors)))
    if (plan := case.prepare(**options).plan).sliced:
        needed = 8 * plan.memory * plan.slices
        raise over_budget(needed, "Ranking these events", "Observe more variables")
    case, outcome = settle(case, of_tables=True, **options)
    return Leverage(float(outcome.log_z[0]) + case.log_scale(), priors, outcome.results)


def fine_ratios(before: Case, after: Case, failures: Failures, digits: int) -> np.ndarray | None:
    """Work in pairs of floats, or of Decimals if those are too few digits and the plan is small."""
    cases = [(own, _prepared(own, failures)) for own in (before, after)]
    work = sum(prepared.plan.work for _, prepared in cases if prepared)
    if work > (_MOST_WORK if digits <= 30 else _MOST_DECIMAL_WORK):
        return None
    convert: Callable[[np.ndarray], Any] = (
        np.asarray if digits <= 30 else np.frompyfunc(Decimal, 1, 1)
    )

    def values(case: Case, prepared: Prepared | None) -> np.ndarray:
        if not prepared:
            return convert(np.tile([[1.0], [0.0]], len(failures.failed)))
        known = case.observed_with_chains()
        return run_in_pairs(case.model.factors, prepared.plan, known, prepared.logs, convert).T

    with localcontext(prec=_DECIMALS):
        below, above = (values(*own) for own in cases)
        ours, theirs = (
            times(*above, *below[:, failures.normal]),
            times(*below, *above[:, failures.normal]),
        )
        difference = ((ours[0] - theirs[0]) + (ours[1] - theirs[1])).astype(float)
    whole = theirs[0].astype(float)
    return difference / np.where(whole > _LEAST, whole, np.nan)
