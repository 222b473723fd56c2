"""Replay beside dm-reverb, and by itself at other sizes. docs/performance.md has the method."""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from peer import PEERS, PROGRAM, dreamweir, output_of

GAMES = ("pong", "breakout", "ms_pacman", "seaquest", "boxing", "up_n_down")
RATES = ("inserted_steps_per_second", "sampled_steps_per_second")
# Reverb keeps nothing on disk, and its clients are in Python.
SIDES = {"": "dreamweir", "_durable": "dreamweir_durable", "_python": "dreamweir_python"}
# About 80,000 rows either way, as Reverb gets.
CAPACITY = {"random": "1GiB", "atari": "48MiB"}
VECTORS = ("env.id=CartPole-v1", "env.kwargs=null", "actors.envs=64")


def ours(*settings: str | Path, threads: int = 4) -> dict[str, float]:
    arguments = ("replay", "replay.durable=false", *settings, "--threads", str(threads))
    run = dreamweir("bench", *arguments, "--seconds", "2")
    for rate in RATES:
        moved = run[rate] * run["raw_bytes_per_step"]
        run[rate.split("_")[0] + "_over_bare"] = moved / run["bare_stream_bytes_per_second"]
    return run


def side_by_side(python: Path, own: Path, atari: Path) -> dict[str, Any]:
    cases = {}
    for data, capacity in CAPACITY.items():
        frames = [atari] if data == "atari" else []
        for selector in ("uniform", "prioritized"):
            print(f"{data} frames, {selector}", file=sys.stderr)
            ways = json.loads(output_of(python, PEERS / "reverb_speed.py", selector, *frames))
            settings = [f"replay.selector={selector}", f"replay.capacity={capacity}"]
            settings += [f"--frames={file}" for file in frames]
            client = (own, PEERS / "python_replay_speed.py", f"{PROGRAM}-replay", selector, *frames)
            cases[f"{data}_{selector}"] = {
                "dreamweir": ours(*settings),
                "dreamweir_durable": ours("replay.durable=true", *settings),
                "dreamweir_python": json.loads(output_of(*client)),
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


def run(python: Path, own: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as directory:
        atari = Path(directory) / "atari.frames"
        output_of(python, PEERS / "atari_frames.py", atari, *GAMES)
        cases = side_by_side(python, own, atari)
        alone = by_itself(atari)

    by_side = {
        suffix: {
            f"{name}_{rate.split('_')[0]}{suffix}": case[side][rate] / case["reverb"][rate]
            for name, case in cases.items()
            for rate in RATES
        }
        for suffix, side in SIDES.items()
    }
    ratios = {name: ratio for some in by_side.values() for name, ratio in some.items()}
    means = {SIDES[key]: statistics.geometric_mean(some.values()) for key, some in by_side.items()}
    random, atari_case = (cases[f"{data}_uniform"]["dreamweir"] for data in CAPACITY)
    stored = atari_case["stored_bytes_per_step"] / atari_case["raw_bytes_per_step"]
    targets = {
        "as fast as Reverb in every case": min(by_side[""].values()) >= 1,
        "twice as fast in the geometric mean": means["dreamweir"] >= 2,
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
        "geometric_means": means,
        "atari_stored_over_raw": stored,
        "missed": [target for target, met in targets.items() if not met],
    }
