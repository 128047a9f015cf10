"""The process of the `rsquared` command: its settings, and a message for each way in which the machine can stop it.

Only the standard library is imported at the top, so that an early Ctrl-C finds its handler in place.
"""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn


def run() -> None:
    """Run the command that `sys.argv` names, and exit."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    # By default each idle thread of OpenBLAS spins for 2²⁶ cycles, which takes a core from imports and parsing.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    try:
        _run_command()
    except (Exception, KeyboardInterrupt) as error:
        if interrupted or isinstance(error, KeyboardInterrupt):  # a compiled module may turn it into any error
            _stop("Stopped.", 130)
        if isinstance(error, MemoryError):
            _stop("Error: Out of memory. Use fewer columns, levels or folds, or close other programs.", 2)
        if isinstance(error, OSError):
            _stop(f"Error: {error.strerror or error}.", 2)
        raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # all that is left is to delete temporary files
        gc.freeze()  # spares a last collection of everything


def _run_command() -> None:
    from rsquared.cli.commands import main

    if sys.stdout is None:
        raise OSError("Standard output is closed")
    # Help texts hold "R²", which not every terminal has.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    # On Windows click would expand even a quoted glob, and the * and ~ of a formula.
    main(prog_name="rsquared", windows_expand_args=False)


def _stop(message: str, status: int) -> NoReturn:
    with suppress(OSError):
        print(message, file=sys.stderr)
    # Python flushes standard output as it exits, which on a full disk would fail a second time.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)
