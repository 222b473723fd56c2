"""Prints the steps per CPU second of Rejax's PPO on gymnax's CartPole: rejax_speed.py FIRST LAST

The rate is that between those two counts of updates, without compilation. The work is that of
configs/bench/ppo_cartpole.yaml, with a constant learning rate and clip.
"""

import os
import sys
import time

os.environ.update(JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_cpu_multi_thread_eigen=false")

import jax
from rejax import PPO

ENVS, STEPS = 8, 32


def main() -> None:
    first, last = map(int, sys.argv[1:])
    # On several cores, XLA's threads would spend CPU time on waiting for each other.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    ppo = PPO.create(
        env="CartPole-v1",
        num_envs=ENVS,
        num_steps=STEPS,
        num_epochs=20,
        num_minibatches=1,
        gamma=0.98,
        gae_lambda=0.8,
        learning_rate=1e-3,
        clip_eps=0.2,
        ent_coef=0.0,
        max_grad_norm=0.5,
        agent_kwargs={"hidden_layer_sizes": (64, 64), "activation": "tanh"},
    )
    train = jax.jit(
        lambda start, count: jax.lax.fori_loop(0, count, lambda _, s: ppo.train_iteration(s), start)
    )
    warm = jax.block_until_ready(train(ppo.init_state(jax.random.PRNGKey(0)), first))
    jax.block_until_ready(train(warm, 1))  # Weak types may force a second compilation.
    before = time.process_time()
    jax.block_until_ready(train(warm, last - first))
    print((last - first) * ENVS * STEPS / (time.process_time() - before))


if __name__ == "__main__":
    main()
