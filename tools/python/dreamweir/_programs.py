"""Finds and starts the `dreamweir` program."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from dreamweir._errors import DreamweirError
from dreamweir._native_libraries import library_variables

_NAME = "dreamweir"
_OWN_PROGRAM = Path(__file__).parent / "_native" / "bin" / _NAME


def find_program() -> Path:
    """Returns the program in DREAMWEIR_PROGRAMS, or else this package's, or else one beside the
    interpreter or on PATH.
    """
    if directory := os.environ.get("DREAMWEIR_PROGRAMS"):
        program = Path(directory, _NAME).absolute()
        if not _is_executable(program):
            raise DreamweirError(f"DREAMWEIR_PROGRAMS is {directory}, which has no program {_NAME}")
        return program
    if _OWN_PROGRAM.is_file():
        return _OWN_PROGRAM
    for directory in (os.path.dirname(sys.executable), *os.get_exec_path()):
        program = Path(directory, _NAME).absolute()
        if _is_executable(program) and not _is_launcher(program):
            return program
    raise DreamweirError(
        "this needs Dreamweir's programs, and only its Python part is installed: "
        "pip install dreamweir. If you have built the programs yourself, set DREAMWEIR_PROGRAMS "
        "to their directory"
    )


def child_environment() -> dict[str, str]:
    """Returns the environment variables that the program is started with."""
    variables = dict(os.environ)
    if not variables.get("DREAMWEIR_PYTHON"):
        variables["DREAMWEIR_PYTHON"] = sys.executable
    if find_program() == _OWN_PROGRAM:
        variables.update(library_variables())
    return variables


def run_dreamweir(*arguments: str) -> str:
    """Runs a command to its end and returns its output. Raises DreamweirError if it fails."""
    program = find_program()
    try:
        result = subprocess.run(
            [program, *arguments],
            env=child_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise DreamweirError(f"cannot start {program}: {error.strerror}") from None
    if result.returncode != 0:
        raise DreamweirError(describe_failure(result.returncode, result.stderr))
    return result.stdout


def describe_failure(code: int, printed: str) -> str:
    """Returns the program's message, given its exit code and what it wrote to standard error."""
    _, found, message = f"\n{printed}".partition("\nerror: ")
    if found:
        return message.strip()
    fate = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
    return "\n".join([f"{_NAME} {fate}", *printed.splitlines()[-20:]])


def main() -> NoReturn:
    """Replaces this process by the program. It is the wheel's `dreamweir` command."""
    try:
        program, variables = find_program(), child_environment()
    except DreamweirError as error:
        sys.exit(f"error: {error}")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(program, [str(program), *sys.argv[1:]], variables)
    except OSError as error:
        sys.exit(f"error: cannot start {program}: {error.strerror}")


def _is_executable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _is_launcher(path: Path) -> bool:
    """Returns whether `path` is a script, such as the one that pip writes to call `main`.

    A version manager's shim may lead to that script too, so no script counts as the program.
    """
    try:
        with path.open("rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return False
