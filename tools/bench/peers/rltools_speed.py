"""Prints the steps per CPU second of RLtools' PPO on a C++ CartPole: rltools_speed.py FIRST LAST

The rate is that between those two counts of updates, without compilation. The work is that of
configs/bench/ppo_cartpole.yaml, but with a Gaussian action whose sign is used, no gradient
clipping, and a constant learning rate and clip.
"""

import os
import sys
import time
from pathlib import Path

# conda's compiler targets a glibc without a vector tanh, which RLtools needs to be fast.
os.environ.update(OPENBLAS_NUM_THREADS="1", RL_TOOLS_COMPILER="/usr/bin/g++")
os.environ["TMPDIR"] = sys.prefix  # It keeps what it has compiled there.
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)

import rltools  # noqa: E402
import rltools.src.training  # noqa: E402

ENVS, STEPS = 8, 32
OPENBLAS = [
    f"-I{sys.prefix}/include",
    f"{sys.prefix}/lib/libopenblas.so",
    f"-Wl,-rpath,{sys.prefix}/lib",
    "-DRL_TOOLS_BACKEND_ENABLE_OPENBLAS",
    "-DRL_TOOLS_DISABLE_UNALIGNED_MEMORY_ALLOCATIONS",
]


def main() -> None:
    first, last = map(int, sys.argv[1:])
    rltools.src.training.acceleration_flags = lambda _: OPENBLAS
    module = rltools.PPO(
        {"path": str(Path(__file__).resolve().parent / "rltools_cartpole")},
        enable_evaluation=False,
        STEP_LIMIT=10**6,
        N_ENVIRONMENTS=ENVS,
        ON_POLICY_RUNNER_STEPS_PER_ENV=STEPS,
        BATCH_SIZE=ENVS * STEPS,
        N_EPOCHS=20,
        GAMMA=0.98,
        LAMBDA=0.8,
        ACTION_ENTROPY_COEFFICIENT=0.0,
        ACTOR_ACTIVATION_FUNCTION="TANH",
        CRITIC_ACTIVATION_FUNCTION="TANH",
    )
    state = module.State(0)
    for _ in range(first):
        state.step()
    before = time.process_time()
    for _ in range(last - first):
        state.step()
    print((last - first) * ENVS * STEPS / (time.process_time() - before))


if __name__ == "__main__":
    main()
