"""The named distributions: their parameters, and the other ways to give those."""

from collections.abc import Callable, Mapping, Sequence
from math import pi
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.nodes.counts import Counts
from bayesgraph.nodes.named_laws import Shaped
from bayesgraph.transforms import Transform

_Z95 = 1.6448536269514722  # an error factor is the 95th percentile over the median
_LOOSEST = 0.1  # how far in probability the best fit to more quantiles than it needs may miss one

Numbers = dict[str, Any]


class Shape(NamedTuple):
    """A family of distributions.

    `scipy` gives the name and the arguments of one in scipy.stats, from the parameters in `names`.
    Each of `spellings` turns other keys into some of those. `start` guesses them all from a mean
    and an sd. The `positive` ones, with `holds`, must be as the `rule` says.
    """

    names: tuple[str, ...]
    scipy: Callable[..., tuple[Any, ...]]
    start: Callable[[float, float], Sequence[float]]
    positive: tuple[str, ...]
    rule: str
    holds: Callable[..., Any] = lambda *_: True
    spellings: Mapping[tuple[str, ...], Callable[[Numbers], Numbers]] = {}
    defaults: Mapping[str, float] = {}
    learnt: tuple[str, ...] = ()  # by `fit`, which cannot tell a bound
    whole: bool = False

    def settled(self, written: Numbers) -> Numbers:
        """Return as many of the parameters as these keys give. Other keys that are left stay."""
        found = {**self.defaults, **written}
        for keys, spelt in self.spellings.items():
            if found.keys() >= set(keys):
                with np.errstate(all="ignore"):
                    more = spelt({key: np.asarray(own, float) for key, own in found.items()})
                if written.keys().isdisjoint(more.keys() - set(keys)):
                    found = {key: own for key, own in found.items() if key not in keys} | more
        return found

    def allows(self, numbers: Sequence[Any]) -> Any:
        """Tell where arrays of the parameters follow the rule."""
        good = self.holds(*numbers)
        for name, own in zip(self.names, numbers, strict=True):
            good = good & np.isfinite(own) & (own > (0 if name in self.positive else -np.inf))
        return good

    def law(self, numbers: Sequence[Any], picks: Any = None) -> Any:
        """Return the law with these parameters."""
        name, *arguments = self.scipy(*numbers)
        return (
            Counts(arguments[0], 0.0)
            if name == "poisson"
            else Shaped(name, tuple(arguments), picks)
        )

    def free(
        self, known: Numbers, start: Sequence[float]
    ) -> tuple[np.ndarray, Callable[[Any], list[Any]]]:
        """Return a start for a search over the other parameters, and what its places stand for.

        No place is out of bounds, but for the order of a minimum, a mode and a maximum.
        """
        named = dict(zip(self.names, start, strict=True))
        unit = abs(named.get("max", 1) - named.get("min", 0))
        ways = {
            name: Transform(
                "logit"
                if name == "p"
                else "log"
                if name in self.positive or name == "mean"
                else "",
                0,
                1,
            )
            for name in self.names
            if name not in known
        }

        def numbers(place: Any) -> list[Any]:
            moved = zip(ways.items(), place, strict=True)
            found = {
                n: way.backward(x) if way.form else named[n] + unit * x for (n, way), x in moved
            }
            return [(known | found)[name] for name in self.names]

        first = [way.forward(named[name]) if way.form else 0.0 for name, way in ways.items()]
        return np.array(first, float).clip(-700, 700), numbers

    def through(self, known: Numbers, quantiles: Mapping[float, float]) -> list[float] | None:
        """Return the parameters that best meet some quantiles, or None if none come near."""
        from scipy.optimize import least_squares
        from scipy.special import ndtr, ndtri

        shares, values = np.array([*quantiles.items()]).T
        scores, unbounded = ndtri(shares) + 1e-7 * self.whole, "max" not in self.names
        sd = np.ptp(values) / np.ptp(scores) if len(values) > 1 else abs(values[0]) / 4 or 0.1
        mean = float(np.interp(0, scores, values)) + 0.1 * self.whole

        def misses(place: Any) -> np.ndarray:
            if not self.allows(found := numbers(place)):
                return np.full(len(values), 1e3)
            law = self.law(found)
            apart = law.score(values) - scores if unbounded else (law.at(scores) - values) / sd
            return np.nan_to_num(apart, nan=1e3).clip(-1e3, 1e3)

        with np.errstate(all="ignore"):
            start = dict(zip(self.names, self.start(mean, sd), strict=True)) | known
            start = self.restart(start, known, mean, sd)
            place, numbers = self.free(known, list(start.values()))
            if np.isnan(place).any():
                return None
            best = least_squares(misses, place, xtol=1e-15, ftol=1e-15, gtol=1e-15).x
            if not self.allows(found := numbers(best)):
                return None
            apart = np.abs(ndtr(self.law(found).score(values)) - shares).max()
        return (
            list(map(float, found))
            if apart < (_LOOSEST if len(values) > len(best) else 1e-6)
            else None
        )

    def likeliest(
        self, start: Sequence[float], values: np.ndarray, weights: np.ndarray
    ) -> list[float]:
        """Return the parameters under which some weighted values are likeliest."""
        from scipy.optimize import minimize

        known = {n: x for n, x in zip(self.names, start, strict=True) if n not in self.learnt}
        mean = np.average(values, weights=weights)
        sd = np.sqrt(np.average((values - mean) ** 2, weights=weights))

        def cost(place: Any) -> float:
            logs = self.law(numbers(place)).log_density(values)
            return float(
                -np.average(np.nan_to_num(logs, nan=-1e100, neginf=-1e100), weights=weights)
            )

        with np.errstate(all="ignore"):
            guess = self.restart(
                dict(zip(self.names, self.start(mean, sd), strict=True)) | known, known, mean, sd
            )
            place, numbers = self.free(
                known, [*guess.values()] if self.allows([*guess.values()]) else start
            )
            best = minimize(cost, place, method="BFGS", jac="3-point", options={"gtol": 1e-9}).x
        return list(map(float, numbers(best)))

    def restart(self, start: Numbers, known: Numbers, mean: float, sd: float) -> Numbers:
        """Make a first guess agree with the parameters that are known."""
        if "p" in start:
            return start | {"p": min(mean / start["n"], 0.99)} | known
        if "mode" in start:
            start["min"] = min(start["min"], start["mode"] - sd / 2, start["max"] - sd)
            start["max"] = max(start["max"], start["mode"] + sd / 2, start["min"] + sd)
            start |= known
            start["mode"] = np.clip(start["mode"], start["min"] + sd / 9, start["max"] - sd / 9)
        return start | known


def _lognormal(n: Numbers) -> Numbers:
    variance = np.log1p((n["sd"] / n["mean"]) ** 2)
    return {"mu": np.log(n["mean"]) - variance / 2, "sigma": np.sqrt(variance) * np.sign(n["sd"])}


def _beta(n: Numbers) -> Numbers:
    mean, sd = (n["mean"] - n["min"]) / (width := n["max"] - n["min"]), n["sd"] / width
    size = (mean * (1 - mean) / sd**2 - 1) * (sd > 0)
    return {"alpha": mean * size, "beta": (1 - mean) * size}


def _weibull(n: Numbers) -> Numbers:
    from scipy.special import gamma

    return {"scale": n["mean"] / gamma(1 + 1 / n["shape"]), "shape": n["shape"]}


def _pert(low: Any, mode: Any, high: Any, weight: Any) -> tuple[Any, ...]:
    place = (mode - low) / (high - low)
    return "beta", 1 + weight * place, 1 + weight * (1 - place), low, high - low


def _peaked(low: Any, mode: Any, high: Any, *_: Any) -> Any:
    return (low <= mode) & (mode <= high) & (low < high)


_ORDER = "a min below its max, and a mode from one to the other"

SHAPES = {
    "lognormal": Shape(
        ("mu", "sigma"),
        lambda mu, sigma: ("lognorm", sigma, 0.0, np.exp(mu)),
        lambda mean, sd: (np.log(mean), np.log1p(sd / mean)),
        ("sigma",),
        "a sigma, median, mean or sd above 0, or an error_factor above 1",
        spellings={
            ("error_factor",): lambda n: {"sigma": np.log(n["error_factor"]) / _Z95},
            ("median",): lambda n: {"mu": np.log(n["median"])},
            ("mean", "sd"): _lognormal,
            ("mean", "sigma"): lambda n: {
                "mu": np.log(n["mean"]) - n["sigma"] ** 2 / 2,
                "sigma": n["sigma"],
            },
        },
        learnt=("mu", "sigma"),
    ),
    "uniform": Shape(
        ("min", "max"),
        lambda low, high: ("uniform", low, high - low),
        lambda mean, sd: (mean - 2 * sd, mean + 2 * sd),
        (),
        "a min below its max",
        lambda low, high: low < high,
    ),
    "triangular": Shape(
        ("min", "mode", "max"),
        lambda low, mode, high: ("triang", (mode - low) / (high - low), low, high - low),
        lambda mean, sd: (mean - 2.4 * sd, mean, mean + 2.4 * sd),
        (),
        _ORDER,
        _peaked,
    ),
    "pert": Shape(
        ("min", "mode", "max", "shape"),
        _pert,
        lambda mean, sd: (mean - 2.6 * sd, mean, mean + 2.6 * sd, 4.0),
        ("shape",),
        f"{_ORDER}, and a shape above 0",
        _peaked,
        defaults={"shape": 4.0},
    ),
    "beta": Shape(
        ("alpha", "beta", "min", "max"),
        lambda a, b, low, high: ("beta", a, b, low, high - low),
        lambda mean, sd: (2.0, 2.0, 0.0, 1.0),
        ("alpha", "beta"),
        "an alpha and a beta above 0, or a mean and an sd that fit between its min and its max",
        lambda a, b, low, high: low < high,
        {("mean", "sd"): _beta},
        {"min": 0.0, "max": 1.0},
        ("alpha", "beta"),
    ),
    "gamma": Shape(
        ("shape", "scale"),
        lambda shape, scale: ("gamma", shape, 0.0, scale),
        lambda mean, sd: ((mean / sd) ** 2, sd**2 / mean),
        ("shape", "scale"),
        "numbers above 0",
        spellings={
            ("rate",): lambda n: {"scale": 1 / n["rate"]},
            ("mean", "sd"): lambda n: {
                "shape": n["mean"] ** 2 / n["sd"] / abs(n["sd"]),
                "scale": n["sd"] ** 2 / n["mean"],
            },
        },
        learnt=("shape", "scale"),
    ),
    "exponential": Shape(
        ("rate",),
        lambda rate: ("expon", 0.0, 1 / rate),
        lambda mean, sd: (1 / mean,),
        ("rate",),
        "a rate or a mean above 0",
        spellings={(key,): lambda n, key=key: {"rate": 1 / n[key]} for key in ("mean", "scale")},
        learnt=("rate",),
    ),
    "weibull": Shape(
        ("shape", "scale"),
        lambda shape, scale: ("weibull_min", shape, 0.0, scale),
        lambda mean, sd: (pi / 6**0.5 / np.log1p(sd / mean), mean),
        ("shape", "scale"),
        "numbers above 0",
        spellings={("mean", "shape"): _weibull},
        learnt=("shape", "scale"),
    ),
    "poisson": Shape(
        ("mean",),
        lambda mean: ("poisson", mean),
        lambda mean, sd: (mean,),
        (),
        "a mean of 0 or more",
        lambda mean: mean >= 0,
        {("rate",): lambda n: {"mean": n["rate"]}},
        learnt=("mean",),
        whole=True,
    ),
    "binomial": Shape(
        ("n", "p"),
        lambda n, p: ("binom", n, p),
        lambda mean, sd: (np.nan, 0.5),
        (),
        "a whole number n of 0 or more, and a p from 0 to 1",
        lambda n, p: (n >= 0) & (n % 1 == 0) & (p >= 0) & (p <= 1),
        learnt=("p",),
        whole=True,
    ),
}
