"""Replay beside dm-reverb, and by itself at other sizes. docs/performance.md has the method."""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from peer import PEERS, dreamweir, output_of

GAMES = ("pong", "breakout", "ms_pacman", "seaquest", "boxing", "up_n_down")
RATES = ("inserted_steps_per_second", "sampled_steps_per_second")
REPEATS = 3
# About 80,000 rows either way, as Reverb gets.
CAPACITY = {"random": "1GiB", "atari": "48MiB"}
VECTORS = ("env.id=CartPole-v1", "env.kwargs=null", "actors.envs=64")


def ours(*settings: str | Path, threads: int = 4) -> dict[str, float]:
    """The median of each figure. Reverb keeps nothing on disk, so by default neither does this."""
    arguments = ("replay", "replay.durable=false", *settings, "--threads", str(threads))
    runs = [dreamweir("bench", *arguments, "--seconds", "2") for _ in range(REPEATS)]
    for run in runs:
        for rate in RATES:
            moved = run[rate] * run["raw_bytes_per_step"]
            run[rate.split("_")[0] + "_over_bare"] = moved / run["bare_stream_bytes_per_second"]
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def side_by_side(python: Path, atari: Path) -> dict[str, Any]:
    cases = {}
    for data, capacity in CAPACITY.items():
        frames = [atari] if data == "atari" else []
        for selector in ("uniform", "prioritized"):
            print(f"{data} frames, {selector}", file=sys.stderr)
            ways = json.loads(output_of(python, PEERS / "reverb_speed.py", selector, *frames))
            settings = [f"replay.selector={selector}", f"replay.capacity={capacity}"]
            cases[f"{data}_{selector}"] = {
                "dreamweir": ours(*settings, *(f"--frames={file}" for file in frames)),
                "reverb": {rate: max(way[rate] for way in ways) for rate in RATES},
                "reverb_ways": ways,
            }
    return cases


def by_itself(atari: Path) -> dict[str, Any]:
    print("other sizes", file=sys.stderr)
    frames = (f"--frames={atari}", "replay.capacity=256MiB")
    return {
        **{f"random_{n}_shards": ours(f"replay.shards={n}") for n in (2, 4)},
        **{f"atari_{n}_shards": ours(*frames, f"replay.shards={n}") for n in (1, 2, 4)},
        "random_durable": ours("replay.durable=true"),
        "atari_durable": ours(*frames, "replay.durable=true"),
        "random_256_writers": ours("actors.envs=1", threads=256),
        "atari_256_writers": ours(*frames, "actors.envs=1", threads=256),
        **{
            f"vectors_{selector}_{rows}_rows": ours(
                *VECTORS, f"replay.selector={selector}", f"replay.capacity={capacity}"
            )
            for selector in ("uniform", "prioritized")
            for rows, capacity in (("1e5", "8.3MB"), ("1e7", "830MB"))
        },
    }


def run(python: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as directory:
        atari = Path(directory) / "atari.frames"
        output_of(python, PEERS / "atari_frames.py", atari, *GAMES)
        cases = side_by_side(python, atari)
        alone = by_itself(atari)

    ratios = {
        f"{name}_{rate.split('_')[0]}": case["dreamweir"][rate] / case["reverb"][rate]
        for name, case in cases.items()
        for rate in RATES
    }
    mean = statistics.geometric_mean(ratios.values())
    random, atari_case = (cases[f"{data}_uniform"]["dreamweir"] for data in CAPACITY)
    stored = atari_case["stored_bytes_per_step"] / atari_case["raw_bytes_per_step"]
    targets = {
        "as fast as Reverb in every case": min(ratios.values()) >= 1,
        "twice as fast in the geometric mean": mean >= 2,
        "random bytes at 60% of a bare stream": min(
            random["inserted_over_bare"], random["sampled_over_bare"]
        )
        >= 0.6,
        "Atari frames in a fifth of their size": stored <= 0.2,
    }
    return {
        "cases": cases,
        "by_itself": alone,
        "ratios": ratios,
        "geometric_mean": mean,
        "atari_stored_over_raw": stored,
        "missed": [target for target, met in targets.items() if not met],
    }
