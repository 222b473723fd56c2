"""Converts a Minari dataset. `dreamweir dataset import --format minari` runs this."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dreamweir._arrays import Arrays
from dreamweir._envs.layout import Layout
from dreamweir._envs.mask_forms import MASK, MaskForms, split_masks
from dreamweir._envs.settings import EnvError, Settings
from dreamweir.dataset import write_episodes


def _at(steps: Any, index: int) -> Any:
    if isinstance(steps, dict):
        return {key: _at(inner, index) for key, inner in steps.items()}
    return tuple(_at(inner, index) for inner in steps) if isinstance(steps, tuple) else steps[index]


def _masks_of(episode: Any) -> Any:
    holders = episode.observations, getattr(episode, "infos", None)
    return next((one[MASK] for one in holders if isinstance(one, dict) and MASK in one), None)


def episodes_of(dataset: Any, settings: Settings) -> Iterator[Arrays]:
    layout = Layout.of(dataset.observation_space, dataset.action_space, settings)
    forms = MaskForms(layout.actions if settings.action_masks else [])
    for note in layout.notes:
        print(f"note: {note}", file=sys.stderr)
    for episode in dataset.iterate_episodes():
        steps = range(len(episode.rewards))
        rows: Arrays = {
            "reward": np.array([0, *episode.rewards], np.float32),
            "is_terminal": np.array([False] * len(steps) + [episode.terminations[-1]], bool),
        }
        for leaf in layout.all_observations:
            seen = [leaf.convert(_at(episode.observations, t)) for t in range(len(steps) + 1)]
            rows[f"observation/{leaf.name}"] = np.stack(seen)
        for action in layout.actions:
            taken = [action.recover(_at(episode.actions, t)) for t in steps]
            rows[f"action/{action.name}"] = np.stack([*taken, np.zeros_like(taken[0])])
        if forms.width and (masks := _masks_of(episode)) is not None:
            each = enumerate(split_masks(masks, len(steps) + 1))
            legal = [forms.read(mask, is_last=t == len(steps)) for t, mask in each]
            legal[-1] |= not forms.leaves_a_choice(legal[-1])
            rows[MASK] = np.array(legal, np.uint8)
        yield rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="the id of a local dataset, or its directory")
    parser.add_argument("target")
    parser.add_argument("--settings", type=json.loads, default={}, help="an experiment, as JSON")
    flags = parser.parse_args()
    try:
        import minari

        data = Path(flags.source) / "data"
        dataset = minari.MinariDataset(data) if data.is_dir() else minari.load_dataset(flags.source)
        settings = Settings.parse({"action_masks": True} | flags.settings.get("env", {}))
        write_episodes(flags.target, episodes_of(dataset, settings))
    except ImportError as error:
        print(f"{error}; pip install 'minari[hdf5,hf]'", file=sys.stderr)
        return 2
    except (EnvError, KeyError, OSError, ValueError) as error:
        cause = str(error).replace("Use download=True", f"Run `minari download {flags.source}`")
        print(f"{flags.source}: {cause}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
