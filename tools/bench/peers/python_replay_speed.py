"""Times Dreamweir's Python client on Reverb's work: python_replay_speed.py SERVER SELECTOR [FRAMES]

SERVER is the program dreamweir-replay. It prints JSON.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from replay_work import BATCH, CHUNK, ENVS, LENGTH, load_rows, measure

from dreamweir.replay import Replay


def write(address: str, frames: str) -> Iterator[int]:
    rows = load_rows(frames)
    count = len(rows["image"])
    replay = Replay(address)
    writers = [replay.writer(env) for env in range(ENVS)]
    for step in range(0, sys.maxsize, CHUNK):
        for env, writer in enumerate(writers):
            first = (env * count // ENVS + step) % count
            writer.append({name: column[first : first + CHUNK] for name, column in rows.items()})
        yield ENVS * CHUNK


def read(address: str, prioritized: bool) -> Iterator[int]:
    replay, random = Replay(address), np.random.default_rng(0)
    while sample := replay.sample(BATCH, LENGTH):
        if prioritized:
            replay.update_priorities(sample.keys, random.uniform(0.1, 2, BATCH))
        yield BATCH * LENGTH


def main(program: str, selector: str, frames: str = "") -> None:
    with tempfile.TemporaryDirectory() as directory:
        announced = Path(directory) / "address"
        flags = ("--listen=127.0.0.1:0", "--capacity=1GiB", f"--selector={selector}")
        with subprocess.Popen([program, *flags, f"--address-file={announced}"]) as server:
            try:
                while not announced.exists() and server.poll() is None:
                    time.sleep(0.05)
                address = announced.read_text()
                prioritized = selector == "prioritized"
                print(
                    json.dumps(measure((write, (address, frames)), (read, (address, prioritized))))
                )
            finally:
                server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
