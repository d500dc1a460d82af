"""Load and save networks. A file's extension picks its format, and `.gz` may follow any of them."""

from __future__ import annotations

import gzip
import os
import zlib
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayesgraph.errors import BayesGraphError, ModelError, listing, suggestion
from bayesgraph.formats.recognition import looks_like, refuse_binary
from bayesgraph.runtime.collector import collector_paused
from bayesgraph.runtime.files import PathLike, write_bytes
from bayesgraph.runtime.settings import format_bytes
from bayesgraph.variables import Labels

if TYPE_CHECKING:
    from bayesgraph.dynamic import DynamicNetwork
    from bayesgraph.graph import DAG
    from bayesgraph.network import Network

MOST_BYTES = 256_000_000
FORMATS = {
    ".yaml": "native.yaml_format",
    ".yml": "native.yaml_format",
    ".json": "native.json_format",
    ".bif": "exchange.bif",
    ".xmlbif": "exchange.xmlbif",
    ".bifxml": "exchange.xmlbif",
    ".xml": "exchange.xmlbif",
    ".net": "exchange.hugin",
    ".oobn": "exchange.hugin",
    ".xdsl": "exchange.xdsl",
    ".dne": "exchange.netica",
    ".dnet": "exchange.netica",
    ".uai": "exchange.uai",
}
_NOT_WRITTEN = {".dsl": ".xdsl", ".neta": ".dne", ".hkb": ".net"}


def load(path: PathLike) -> Any:
    """Read a network from a YAML or JSON file, or from one of another tool, gzipped or not.

    >>> bg.save(bg.example("asia"), "asia.yaml.gz")
    >>> bg.load("asia.yaml.gz")
    <Network 'Asia': 8 nodes, 8 arrows>
    """
    from bayesgraph.formats import rewriting

    source = _text(path)
    data = model_bytes(source)
    with collector_paused():
        module = _reader(source, data)
        return rewriting.remembering(module.read(data, source), module, source, data)


def save(net: Network | DynamicNetwork | DAG, path: PathLike, *, fresh: bool = False) -> None:
    """Write a network in the format of the path's extension. A failure leaves the old file whole.

    In the format that it was loaded from, only what was edited differs from that file. `fresh=True`
    writes it all in our own layout.

    >>> net = bg.example("power_cut")
    >>> bg.save(net, "power_cut.json")
    >>> bg.load("power_cut.json") == net
    True
    """
    content = file_content(net, path, fresh)
    write_bytes(_text(path), content)


def file_content(net: Network | DynamicNetwork | DAG, path: PathLike, fresh: bool = False) -> bytes:
    """Return the bytes that `save` would write."""
    from bayesgraph.dynamic import DynamicNetwork
    from bayesgraph.formats import rewriting
    from bayesgraph.graph import DAG
    from bayesgraph.network import Network

    if isinstance(net, DAG):
        net = Network(net)
    if not isinstance(net, Network | DynamicNetwork):
        raise BayesGraphError(
            f"save takes a Network and then a path, but was given a {type(net).__name__} first"
        )
    target = _text(path)
    with collector_paused():
        module = format_module(target)
        content = module.write(net) if fresh else rewriting.content(net, module, target)
    if len(content) > MOST_BYTES:
        raise ModelError(
            f"{target} would hold {format_bytes(len(content))}, and a model file of more than"
            f" {format_bytes(MOST_BYTES)} cannot be loaded again. Pickle the network instead"
        )
    return gzip.compress(content, compresslevel=6, mtime=0) if _is_gzip(target) else content


def check(path: PathLike) -> list[str]:
    """Return every fault of a model file, each with its line. A sound file gives an empty list.

    It also lists a row that loads, but whose sum is off by about as much as its smallest entry, and
    a scenario that cannot be asked.

    >>> _ = open("coin.yaml", "w").write("nodes:\\n  Coin: {states: [h, t], table: [0.5, 0.6]}")
    >>> bg.check("coin.yaml")
    ['coin.yaml:2: Coin sums to 1.1, not 1. Correct one of its entries']
    """
    from bayesgraph.formats.scenario_reading import scenario_faults
    from bayesgraph.nodes.syntax.probabilities import strict

    before = strict.set(True)
    try:
        net = load(path)
    except ModelError as error:
        return list(error.faults)
    finally:
        strict.reset(before)
    if not (found := list(scenario_faults(net))):
        return []
    from bayesgraph.formats.native.document import located
    from bayesgraph.formats.native.outline import Outline

    outline = Outline(model_bytes(source := _text(path)))
    lines = [(outline.line(("scenarios", name)), text) for name, text in found]
    return list(located(source, lines).faults)


def examples() -> tuple[str, ...]:
    """Return the names of the networks that come with the package.

    >>> "asia" in bg.examples()
    True
    """
    files = map(os.path.splitext, os.listdir(_examples_folder()))
    return tuple(sorted(name for name, extension in files if extension == ".yaml"))


def example(name: str) -> Any:
    """Load one of the networks that come with the package.

    >>> bg.example("power_cut").parents("PowerCut")
    ('Lightning', 'Rain')
    """
    return load(example_path(name))


def example_path(name: str) -> str:
    """Return the path of an example's YAML file."""
    names = Labels(examples())
    name = names.labels[names.index(name, "bayesgraph", "example")]
    return os.path.join(_examples_folder(), f"{name}.yaml")


def model_path(model: PathLike) -> str:
    """Return the file that a path or an example's name stands for."""
    text = _text(model)
    if ("->" in text or "<-" in text) and not os.path.exists(text):
        raise ModelError(
            f"{text!r} is only arrows, and this needs a model with numbers. Learn them from a table"
            " with `fit`. For an effect in one step, the command is `interval` with --cause"
        )
    if os.path.splitext(text)[1] or os.path.dirname(text):
        return text
    names = examples()
    if Labels(names).find(text) is None:
        files = [text + extension for extension in FORMATS if os.path.exists(text + extension)]
        raise ModelError(
            f"{text!r} is not an example, and has no extension as a model file would."
            f"{suggestion(files[0] if files else text, files or names)}"
            f" The examples: {listing(names, most=30)}"
        )
    return example_path(text)


def open_model(model: Network | PathLike) -> Network:
    """Return the network that a path or an example's name stands for. A network is itself."""
    from bayesgraph.network import Network

    if not isinstance(net := open_any(model), Network):
        raise ModelError(
            "This is a dynamic network, and an ordinary one is needed. Make one of so many steps"
            " with its unroll(steps), or with the unroll command"
        )
    return net


def open_any(model: Network | DynamicNetwork | PathLike) -> Network | DynamicNetwork:
    """The same as `open_model`, where a dynamic network will also do."""
    from bayesgraph.dynamic import DynamicNetwork
    from bayesgraph.network import Network

    return model if isinstance(model, Network | DynamicNetwork) else load(model_path(model))


def _examples_folder() -> str:
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    installed = os.path.join(package, "models")
    beside = os.path.join(os.path.dirname(package), "models")
    return installed if os.path.isdir(installed) else beside


def _text(path: PathLike) -> str:
    if not isinstance(path, str | os.PathLike):
        raise BayesGraphError(f"A model file is named by its path, not by a {type(path).__name__}")
    return os.fsdecode(path)


def _is_gzip(path: str) -> bool:
    return path.lower().endswith(".gz")


def _extension(path: str) -> str:
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def format_module(path: str) -> Any:
    """Return the module that reads and writes a path's format, or raise `ModelError`."""
    extension = _extension(path)
    if extension in _NOT_WRITTEN:
        raise ModelError(
            f"{path}: {extension} files are not written. Save it as {_NOT_WRITTEN[extension]},"
            " which the same tool opens"
        )
    if extension not in FORMATS:
        problem = f"the unknown extension {extension}" if extension else "no extension"
        raise ModelError(
            f"{path} has {problem}.{suggestion(extension, FORMATS)}"
            f" The extension names the format: {listing(FORMATS)}, each also with .gz"
        )
    return import_module(f"{__name__}.{FORMATS[extension]}")


def _reader(path: str, data: bytes) -> Any:
    """Return the module for what a file holds, or if that does not show, for its extension."""
    extension = _extension(path)
    refuse_binary(path, extension, data)
    named = {**FORMATS, ".dsl": "exchange.genie_dsl"}.get(extension)
    found = looks_like(data, named)
    return import_module(f"{__name__}.{found}") if found else format_module(path)


def model_bytes(source: str) -> bytes:
    """Return what a model file holds, unzipped."""
    content = bytearray()
    try:
        with (gzip.open if _is_gzip(source) else open)(os.path.expanduser(source), "rb") as file:
            while len(content) <= MOST_BYTES and (piece := file.read(1 << 22)):
                content += piece
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ModelError(
            f"{source} is not a whole gzip file ({error}). Copy it again or, if it is plain text,"
            " take .gz off its name"
        ) from None
    if len(content) > MOST_BYTES:
        raise ModelError(
            f"{source} holds more than {format_bytes(MOST_BYTES)}, the limit for a model file"
        )
    return bytes(content)
