"""Tells how many of an environment's steps a second of video should show."""

from numbers import Real
from typing import Any

_ATARI_FRAMES_PER_SECOND = 60


def frame_rate(env: Any) -> float:
    """Returns 0 for an environment that has no rate. Action repeat is the caller's to apply."""
    inner = env.unwrapped
    # These two suites declare rates that are not those of their steps.
    if type(inner).__module__.startswith("ale_py") and hasattr(inner, "_frameskip"):
        skips = inner._frameskip if isinstance(inner._frameskip, tuple) else (inner._frameskip,)
        return float(_ATARI_FRAMES_PER_SECOND * len(skips) / sum(skips))
    if type(inner).__name__ == "DmControlCompatibilityV0":
        return float(1 / inner._env.control_timestep())
    rate = (env.metadata or {}).get("render_fps")
    return float(rate) if isinstance(rate, Real) else 0
