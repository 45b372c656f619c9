"""The entry point. It imports the rest only once an interrupt can end the process without a traceback."""

import os
import sys


def main() -> None:
    """Run the command line."""
    try:
        import signal

        # An exception that is raised inside an import can come out as another one, so the process just exits.
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))
        from askfirst.ui import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]  # `python -m` puts the current directory first, where a project's files would shadow modules.
    main()
