"""Writes to and samples from replay shards, with NumPy arrays."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dreamweir._arrays import Array, Arrays
from dreamweir._protocol import get_arrays, put_arrays, v1
from dreamweir._rpc.peer import Peer


@dataclass(frozen=True)
class Sample:
    columns: Arrays  # [count, lead + length, ...]
    states: Arrays  # Of the starts, [count, ...].
    probabilities: Array  # Of one draw from all shards giving each. Empty for a queue.
    keys: Array  # [count, 4]: the shard, stream, incarnation and row of each start.


class Writer:
    """Appends the rows of one stream, in order. Sequences never span two writers."""

    def __init__(self, shard: Peer, table: str, stream: int, interval: int, timeout: float) -> None:
        self._shard, self._table, self._interval, self._timeout = shard, table, interval, timeout
        self._next = v1.RowKey(stream=stream, incarnation=secrets.randbits(64))

    def append(
        self,
        columns: Mapping[str, ArrayLike],
        states: Mapping[str, ArrayLike] | None = None,
        priorities: Sequence[float] | Array = (),
    ) -> None:
        """Sends rows, [rows, ...]. `states` and `priorities` have an entry for each start.

        After an error, the same rows may be appended again; they are stored once.
        """
        request = v1.AppendRequest(table=self._table)
        chunk = request.chunks.add(
            first=self._next, state_interval=self._interval, priorities=priorities
        )
        put_arrays(columns, chunk.columns)
        put_arrays(states or {}, chunk.states)
        self._shard.call(request, v1.AppendResponse, self._timeout)
        self._next.row += next(iter(chunk.columns.values())).shape[0]


class Replay:
    """One table on one or more shards. Calls raise DreamweirError."""

    def __init__(
        self,
        addresses: str | Sequence[str],
        table: str = "",
        timeout: float = 60,
        seed: int | None = None,
    ) -> None:
        addresses = [addresses] if isinstance(addresses, str) else addresses
        self._shards = [Peer("ReplayService", address) for address in addresses]
        self._table, self._timeout = table, timeout
        self._random = np.random.default_rng(seed)

    def writer(self, stream: int = 0, state_interval: int = 1) -> Writer:
        """Streams take the shards in turn. Sequences start at every `state_interval`-th row."""
        shard = self._shards[stream % len(self._shards)]
        return Writer(shard, self._table, stream, state_interval, self._timeout)

    def rows(self) -> int:
        request = v1.DescribeRequest(table=self._table)
        return sum(
            shard.call(request, v1.DescribeResponse, self._timeout).rows for shard in self._shards
        )

    def sample(self, count: int, length: int, lead: int = 0) -> Sample | None:
        """None if there is no such sequence yet. A queue may give fewer than `count`."""
        if count < 1:
            raise ValueError(f"count must be positive, not {count}")
        window = v1.Window(lead=lead, length=length)
        shares = np.ones(1)
        if len(self._shards) > 1:
            masses = np.array([self._draw(shard, window, 0)[0].mass for shard in self._shards])
            if not masses.any():
                return None
            shares = masses / masses.sum()
        parts = [
            (index, response)
            for index, own in enumerate(self._random.multinomial(count, shares))
            if own > 0
            for response in self._draw(self._shards[index], window, int(own))
            if response.keys
        ]
        if not parts:
            return None
        keys = [(i, k.stream, k.incarnation, k.row) for i, part in parts for k in part.keys]
        return Sample(
            columns=_join([get_arrays(part.columns) for _, part in parts]),
            states=_join([get_arrays(part.states) for _, part in parts]),
            probabilities=np.array([p * shares[i] for i, one in parts for p in one.probabilities]),
            keys=np.array(keys, np.uint64),
        )

    def update_priorities(self, keys: Array, priorities: ArrayLike) -> None:
        """For rows of a Sample's `keys`. Those that are gone are passed over."""
        requests = [v1.UpdatePrioritiesRequest(table=self._table) for _ in self._shards]
        for key, priority in zip(keys.tolist(), np.asarray(priorities).tolist(), strict=True):
            shard, stream, incarnation, row = key
            requests[shard].keys.add(stream=stream, incarnation=incarnation, row=row)
            requests[shard].priorities.append(priority)
        for peer, request in zip(self._shards, requests, strict=True):
            if request.keys:
                peer.call(request, v1.UpdatePrioritiesResponse, self._timeout)

    def close(self) -> None:
        for shard in self._shards:
            shard.close()

    def __enter__(self) -> "Replay":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _draw(self, shard: Peer, window: v1.Window, count: int) -> list[v1.SampleResponse]:
        request = v1.SampleRequest(table=self._table, window=window, count=count)
        return list(shard.stream(request, v1.SampleResponse, self._timeout))


def _join(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
