"""Times dm-reverb on the work of `dreamweir bench replay`: reverb_speed.py SELECTOR [FRAMES]

Prints JSON with the rates of each way of using it. Its sequences start only at every 16th step,
which spares it most of the work of making items.
"""

import json
import sys
from collections.abc import Iterator

import numpy as np
import reverb
import tensorflow as tf
from replay_work import BATCH, CHUNK, ENVS, LENGTH, load_rows, measure

ROWS = 80_000
TABLE = "table"


def write(address: str, frames: str, block: int) -> Iterator[int]:
    """Appends `block` steps in each call, and yields the steps of each round of chunks."""
    rows = load_rows(frames)
    count = len(rows["image"])
    writers = [reverb.Client(address).trajectory_writer(LENGTH // block) for _ in range(ENVS)]
    for writer in writers:
        for name in rows:
            writer.configure(
                (name,), num_keep_alive_refs=LENGTH // block, max_chunk_length=CHUNK // block
            )
    for step in range(0, sys.maxsize, CHUNK):
        for env, writer in enumerate(writers):
            first = (env * count // ENVS + step) % count
            for row in range(first, first + CHUNK, block):
                writer.append({name: column[row : row + block] for name, column in rows.items()})
            if step + CHUNK >= LENGTH:
                item = {name: writer.history[name][-LENGTH // block :] for name in rows}
                writer.create_item(TABLE, 1.0, item)
                writer.flush(block_until_num_items=4)
        yield ENVS * CHUNK


def read(address: str, prioritized: bool, block: int) -> Iterator[int]:
    rows = load_rows("")
    dataset = reverb.TrajectoryDataset(
        address,
        TABLE,
        shapes={
            name: tf.TensorShape([LENGTH // block, block, *column.shape[1:]])
            for name, column in rows.items()
        },
        dtypes={name: tf.as_dtype(column.dtype) for name, column in rows.items()},
        max_in_flight_samples_per_worker=2 * BATCH,
    )
    client = reverb.Client(address)
    random = np.random.default_rng(0)
    for batch in dataset.batch(BATCH, drop_remainder=True).prefetch(1):
        if prioritized:
            keys = batch.info.key.numpy().tolist()
            client.mutate_priorities(
                TABLE, dict(zip(keys, random.uniform(0.1, 2, BATCH), strict=True))
            )
        yield BATCH * LENGTH


def main(selector: str, frames: str = "") -> None:
    prioritized = selector == "prioritized"
    results = []
    for block in (1, CHUNK):
        table = reverb.Table(
            TABLE,
            sampler=reverb.selectors.Prioritized(0.9)
            if prioritized
            else reverb.selectors.Uniform(),
            remover=reverb.selectors.Fifo(),
            max_size=ROWS // CHUNK,
            rate_limiter=reverb.rate_limiters.MinSize(1),
        )
        server = reverb.Server([table])
        address = f"127.0.0.1:{server.port}"
        rates = measure((write, (address, frames, block)), (read, (address, prioritized, block)))
        results.append({"steps_per_append": block} | rates)
        server.stop()
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
