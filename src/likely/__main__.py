"""`likely` and `python -m likely`. It is ready for Ctrl-C before anything slow is loaded."""

import _thread
import signal
import sys
import time
from typing import Any

_INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    pressed = False

    def interrupt(*_: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # it may be ignored
        signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = _press_again
    try:
        from likely.cli.main import main as command

        command()
    except BaseException:
        if not pressed:  # a library that is loading may turn it into an error of its own
            raise
        sys.exit(_INTERRUPTED)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # all that is left is to tidy up


def _press_again(lost: Any) -> None:
    """Python would print and drop a Ctrl-C that lands in a callback, such as a finaliser."""
    if lost.exc_type is KeyboardInterrupt:
        _thread.start_new_thread(_press_soon, ())  # unlike a Thread, this returns at once
    else:
        sys.__unraisablehook__(lost)


def _press_soon() -> None:
    time.sleep(0.01)
    _thread.interrupt_main()


if __name__ == "__main__":
    main()
