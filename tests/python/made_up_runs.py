"""Writes run directories with curves that the tests choose."""

import json

import yaml


def write_run(
    directory, values, steps=None, seed=0, clip=0.2, config=None, summary=None, metric="eval_return"
):
    """A run that has succeeded, with an evaluation every 100 steps unless `steps` says when."""
    steps = range(0, 100 * len(values), 100) if steps is None else steps
    directory.mkdir(parents=True)
    settings = {"name": "made-up", "seed": seed, "env": {"id": "CartPole-v1"}}
    settings |= {"agent": {"ppo": {"clip": clip}}} | (config or {})
    (directory / "config.yaml").write_text(yaml.safe_dump(settings))
    status = {"format_version": 1, "id": "made-up", "state": "succeeded", "starts": 1, "seed": seed}
    status |= {"settings": {"agent": "ppo", "agent.ppo.clip": str(clip)}, "env_steps": steps[-1]}
    (directory / "summary.json").write_text(json.dumps(status | (summary or {})))
    rows = (
        {"env_steps": step, "updates": step // 10, "wall_seconds": step / 50, "start": 1}
        | (value if isinstance(value, dict) else {metric: value})
        for step, value in zip(steps, values, strict=True)
    )
    (directory / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return directory
