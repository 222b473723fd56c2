"""Groups runs by the settings that differ, and compares the groups over their seeds."""

import json
import sys
from pathlib import Path

from dreamweir._commands import Parser
from dreamweir._results import tables
from dreamweir._results.curves import AXES
from dreamweir.comparison import compare

_FORMATS = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps")


def run(arguments: list[str]) -> None:
    parser = Parser("compare", __doc__, "runs/clip --metric train_return --x time --plot clip.pdf")
    add = parser.add_argument
    add("directories", metavar="DIR", nargs="+", help="A run, or a directory with runs below it")
    add("--metric", default="eval_return", help="A name in metrics.jsonl; by default eval_return")
    add("--x", choices=AXES, help="By default steps, or updates for runs without actors")
    add("--at", type=float, help="Score the runs at this x, and not at their ends")
    add("--ignore", metavar="KEY", action="append", default=[], help="Make no groups by this key")
    add("--points", type=int, default=100, help="The most points of a curve; by default 100")
    add("--json", action="store_true", help="Print the result as JSON")
    add("--csv", metavar="FILE", type=Path, help="Write a row for each group; - prints it")
    add("--curves-csv", metavar="FILE", type=Path, help="Write a row for each point of a curve")
    add("--plot", metavar="FILE", type=Path, help="Write the curves as .png, .pdf or .svg")
    add("--each-run", action="store_true", help="Also draw a thin line for each run")
    flags = parser.parse_intermixed_args(arguments)
    if flags.plot and flags.plot.suffix.lower() not in _FORMATS:
        parser.error(f"--plot must end in one of {', '.join(_FORMATS)}")
    printed = [flags.json, flags.csv == Path("-"), flags.curves_csv == Path("-")]
    if sum(printed) > 1:
        parser.error("only one of --json, --csv and --curves-csv can go to standard output")

    comparison = compare(
        flags.directories,
        flags.metric,
        x=flags.x,
        at=flags.at,
        ignore=flags.ignore,
        points=flags.points,
    )
    for warning in comparison.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if flags.json:
        print(json.dumps(comparison.to_dict(), indent=2, default=str))
    elif not any(printed):
        print(tables.as_text(comparison), flush=True)
    for file, curves in ((flags.csv, False), (flags.curves_csv, True)):
        if file == Path("-"):
            sys.stdout.write(comparison.to_csv(curves))
        elif file:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(comparison.to_csv(curves).encode())
    if flags.plot:
        flags.plot.parent.mkdir(parents=True, exist_ok=True)
        comparison.plot(flags.plot, flags.each_run)
        print(f"The curves are in {flags.plot}", file=sys.stderr)
