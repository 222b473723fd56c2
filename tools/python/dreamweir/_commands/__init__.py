"""The commands of `dreamweir` that are written in Python, with a module for each."""

import argparse
import importlib
import sys
from typing import NoReturn

from dreamweir._errors import DreamweirError, UnreachableError

_EXIT_FAILED, _EXIT_BAD_INPUT, _EXIT_INTERRUPTED = 1, 2, 130


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, description: str | None, example: str) -> None:
        super().__init__(
            prog=f"dreamweir {name}",
            description=description,
            epilog=f"Example:\n  dreamweir {name} {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    def error(self, message: str) -> NoReturn:
        raise DreamweirError(f"{message}; see {self.prog} --help")


def main() -> None:
    name, *arguments = sys.argv[1:]
    try:
        importlib.import_module(f"{__name__}.{name}").run(arguments)
    except ModuleNotFoundError as error:
        remedy = f"{sys.executable} -m pip install 'dreamweir-lite[results]'"
        _fail(f"dreamweir {name} needs {error.name}: {remedy}", _EXIT_BAD_INPUT)
    except (DreamweirError, OSError) as error:
        is_outage = isinstance(error, TimeoutError | UnreachableError)
        _fail(str(error), _EXIT_FAILED if is_outage else _EXIT_BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(_EXIT_INTERRUPTED)


def _fail(message: str, code: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(code)
