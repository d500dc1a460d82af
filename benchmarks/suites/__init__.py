"""One module a suite. Its `run()` yields `Result`s, and so does its `headline()`, if it has one."""

ON_THE_PAGE = {
    "queries": "Single queries",
    "marginals": "Marginals and most probable",
    "cases": "Tables of cases",
    "sampling": "Sampling and estimates",
    "fitting": "Fitting parameters",
    "structure": "Learning structure",
    "classifiers": "Classifiers",
    "measurements": "Gaussian networks",
    "mixed_structure": "Structure from measurements",
    "wide_networks": "Most probable, beside toulbar2",
    "decisions": "Decisions",
    "intervals": "Intervals",
    "over_time": "Through time",
    "clicks": "The page",
    "analysis": "Explanations",
    "graph": "Independence and drawing",
    "models": "Building, YAML and JSON",
    "formats": "Other tools' formats",
    "companion": "The companion module",
    "commands": "Whole commands",
    "scale": "Large files",
}
WITH_HEADLINES = list(ON_THE_PAGE)[:7]
EVERY = [
    *ON_THE_PAGE,
    "sweeps",
    "fault_trees",
    "numerical",
    "prediction",
    "cluster",
    "growth",
    "reseeded",
]
