"""Prints the queries per second of PyTorch's own expressions, on one thread.

Arguments: the entries, their dimensions, and the queries in a batch.
"""

import json
import sys

import torch
from timing import seconds
from torch.distributions import Normal, kl_divergence


def normals(count: int, dimensions: int) -> Normal:
    deviation = (torch.randn(count, dimensions) / 2).exp()
    return Normal(torch.randn(count, dimensions), deviation, validate_args=False)


def main() -> None:
    entries, dimensions, count = map(int, sys.argv[1:])
    torch.set_num_threads(1)
    stored, asked = normals(entries, dimensions), torch.randn(count, dimensions)
    # One at a time: a batch of them would only take more memory.
    one = normals(1, dimensions)
    with torch.inference_mode():
        l2 = seconds(lambda: torch.cdist(asked, stored.loc).topk(10, largest=False))
        kl = seconds(lambda: kl_divergence(stored, one).sum(-1).argmin())
    print(json.dumps({"l2": count / l2, "kl": 1 / kl}))


if __name__ == "__main__":
    main()
