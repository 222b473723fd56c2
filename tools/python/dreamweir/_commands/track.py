"""Sends runs' settings and metrics to MLflow or to Weights & Biases, until the runs have ended."""

import os

from dreamweir._commands import Parser
from dreamweir.client import default_address
from dreamweir.tracking import TRACKERS, track


def run(arguments: list[str]) -> None:
    parser = Parser("track", __doc__, "runs/clip --to mlflow")
    add = parser.add_argument
    add("runs", metavar="DIR|ID", nargs="*", help="Without any, all of a coordinator's experiments")
    add("--to", choices=TRACKERS, required=True, help="Its own variables say where its server is")
    add("--project", default="dreamweir", help="W&B's project, or MLflow's experiment")
    add("--coordinator", help="HOST:PORT of `dreamweir serve`; by default DREAMWEIR_COORDINATOR")
    add("--follow", action="store_true", help="Go on waiting for new runs, until Ctrl-C")
    flags = parser.parse_intermixed_args(arguments)
    are_directories = not flags.coordinator and any(
        "/" in one or os.path.isdir(one) for one in flags.runs
    )
    coordinator = None if are_directories else flags.coordinator or default_address()
    track(flags.runs, flags.to, project=flags.project, coordinator=coordinator, follow=flags.follow)
