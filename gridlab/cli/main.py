"""The `gridlab` command. Each command imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc
import signal
import sys

import typer

from gridlab import __version__
from gridlab.cli.export import export
from gridlab.cli.planning import compare, headroom, reinforce
from gridlab.cli.reproduce import reproduce
from gridlab.cli.run import run
from gridlab.cli.scan import scan
from gridlab.cli.serve import serve
from gridlab.cli.simulate import simulate
from gridlab.cli.solve import solve
from gridlab.cli.store import store
from gridlab.cli.study import check, init
from gridlab.cli.sweep import sweep
from gridlab.cli.tsa import tsa
from gridlab.errors import InputError, RunError

app = typer.Typer(
    help=f"gridlab {__version__}: scan a year for voltage stability, and pick the hours that "
    "represent it.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    init,
    check,
    scan,
    compare,
    reinforce,
    headroom,
    solve,
    export,
    simulate,
    sweep,
    run,
    serve,
):
    app.command()(command)
app.add_typer(tsa, name="tsa")
app.add_typer(store, name="store")
app.add_typer(reproduce, name="reproduce")


def main() -> None:
    """Exit with 2 on bad input, 1 on a failed run, and 128 plus the signal when stopped."""
    # No other process can send SIGTERM on Windows, where Ctrl-Break asks a process to stop.
    for stop in (signal.SIGTERM, getattr(signal, "SIGBREAK", signal.SIGTERM)):
        signal.signal(stop, lambda *_: sys.exit(128 + signal.SIGTERM))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Imports make a million lasting objects. Python would scan them many times, and again at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (InputError, RunError, OSError) as error:
        print(f"gridlab: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
