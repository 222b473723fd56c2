"""Prints the queries per second of a search by PyTorch's `cdist`, on one thread.

Arguments: the entries, their dimensions, and the queries in a batch.
"""

import json
import sys

import torch
from timing import seconds


def main() -> None:
    entries, dimensions, count = map(int, sys.argv[1:])
    torch.set_num_threads(1)
    stored, asked = torch.randn(entries, dimensions), torch.randn(count, dimensions)
    with torch.inference_mode():
        l2 = seconds(lambda: torch.cdist(asked, stored).topk(10, largest=False), least=1)
    print(json.dumps({"l2": count / l2}))


if __name__ == "__main__":
    main()
