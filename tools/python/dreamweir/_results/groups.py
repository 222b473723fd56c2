"""Groups the runs that differ only in their seeds."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

Settings = Mapping[str, Any]

# These say where and how safely a run works, and not what it learns.
_INCIDENTAL = re.compile(
    r"(seed|name|(evaluation\.)?env\.(python|pickle)|evaluation\.(videos|video_format|latents))$"
    r"|(cluster|checkpoint|supervision|(dream\.)?\w+\.pod)\."
)
_DECISIVE = re.compile(r"(env\.id|agent|dream|settings_version|agent\.\w+\.(recipe|size))$")
_MOST_KEYS_IN_LABEL = 3


@dataclass
class Group:
    runs: list[str]
    settings: dict[str, Any]  # These differ between the groups. An unset one is None.
    label: str = ""
    repeats_a_seed: bool = False


def group_runs(runs: Mapping[str, Settings], ignore: Collection[str] = ()) -> list[Group]:
    """`runs` has each run's settings, under its directory or id. `ignore` has keys or sections."""
    alike: dict[str, Group] = {}
    for run, settings in runs.items():
        kept = {
            key: value
            for key, value in settings.items()
            if not _INCIDENTAL.match(key) and not any(is_within(key, one) for one in ignore)
        }
        alike.setdefault(_text(sorted(kept.items())), Group([], kept)).runs.append(run)
    groups = list(alike.values())
    if not ignore:
        groups = [part for group in groups for part in _split_repeats(group, runs)]
    _keep_differences(groups)
    _label(groups)
    return groups


def is_within(key: str, section: str) -> bool:
    return key == section or key.startswith(f"{section}.")


def format_value(value: Any) -> str:
    return "default" if value is None else value if isinstance(value, str) else _text(value)


def _text(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)


def _split_repeats(group: Group, runs: Mapping[str, Settings]) -> list[Group]:
    """A seed twice means experiments that the settings do not show, as after a code change."""

    def repeats(members: list[str]) -> bool:
        return len({runs[run].get("seed") for run in members}) < len(members)

    if not repeats(group.runs):
        return [group]
    marks: dict[str, dict[str, Any]] = {
        "name": {run: runs[run].get("name") for run in group.runs},
        "folder": {run: str(PurePath(run).parent) for run in group.runs},
    }
    for key, mark_of in marks.items():
        parts: dict[Any, Group] = {}
        for run, mark in mark_of.items():
            parts.setdefault(mark, Group([], group.settings | {key: mark})).runs.append(run)
        if not any(repeats(part.runs) for part in parts.values()):
            return list(parts.values())
    group.repeats_a_seed = True
    return [group]


def _keep_differences(groups: list[Group]) -> None:
    """An agent's own settings count only among the groups of that agent, and so do a dream's."""
    differences: list[dict[str, Any]] = [{} for _ in groups]
    for key in dict.fromkeys(key for group in groups for key in group.settings):
        section = key.split(".")[0]
        is_own = section in ("agent", "dream") and key != section
        kinds = {one.settings.get(section) for one in groups if key in one.settings}
        values = {
            index: group.settings.get(key)
            for index, group in enumerate(groups)
            if not is_own or group.settings.get(section) in kinds
        }
        if len(set(map(_text, values.values()))) > 1:
            for index, value in values.items():
                differences[index][key] = value
    for group, own in zip(groups, differences, strict=True):
        group.settings = own


def _label(groups: list[Group]) -> None:
    """Of many differences, a label has those that tell the groups apart, and counts the rest."""
    keys = list(dict.fromkeys(key for group in groups for key in group.settings))
    keys.sort(key=lambda key: not _DECISIVE.match(key))
    shown = keys
    if len(keys) > _MOST_KEYS_IN_LABEL:
        shown, marks = [], [""] * len(groups)
        for key in keys:
            finer = [f"{marks[i]} {_text(one.settings.get(key))}" for i, one in enumerate(groups)]
            if len(set(finer)) > len(set(marks)):
                shown, marks = [*shown, key], finer
    endings = [key.rpartition(".")[2] for key in shown]
    for group in groups:
        words = [
            f"{ending if endings.count(ending) == 1 and key != 'env.id' else key}="
            + format_value(group.settings[key])
            for key, ending in zip(shown, endings, strict=True)
            if key in group.settings
        ]
        more = len(group.settings) - len(words)
        group.label = (", ".join(words) or "all runs") + f" (+{more} more)" * bool(more)
