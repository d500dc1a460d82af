"""The `bayesgraph` command. A run imports only the module of the subcommand that it names."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from bayesgraph.cli.streams import escaped_streams
from bayesgraph.errors import BayesGraphError, printable
from bayesgraph.runtime.extras import MissingExtraError

MISTAKE, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit. A user's mistake gets one message on stderr, and status 2."""
    if arguments is None:
        # Imports make many lasting objects. Sweeping them, then and at exit, delays a small query.
        gc.set_threshold(300_000)
        atexit.register(gc.freeze)
    with escaped_streams():
        status = _run(list(sys.argv[1:] if arguments is None else arguments))
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except OSError:  # or Python would fail again at exit, on the same output
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    try:
        try:
            from bayesgraph.cli.app import run

            return run(arguments)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except (BayesGraphError, MissingExtraError) as error:
        message = str(error)
    except OSError as error:
        place = "" if error.filename is None else f"{error.filename}: "
        message = printable(f"{place}{error.strerror or error}")
    except MemoryError:
        message = "The machine ran out of memory. Close other programs, or try a smaller job"
    with suppress(OSError):
        print(message, file=sys.stderr)
    return MISTAKE
