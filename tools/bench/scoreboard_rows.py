"""The scoreboard's tasks. A row may set the environment, the budget and a memory, and no more."""

from dataclasses import dataclass

QUICK = ("agent.dreamer_v3.recipe=quick",)
TUNED = "Settings tuned for the task"


@dataclass(frozen=True)
class Row:
    agent: str
    task: str
    steps: int
    reference: str
    reference_score: float
    least_score: float
    settings: tuple[str, ...]
    greedy: bool = False  # Scored by its evaluations, and not by its training episodes.


def ppo(task: str, steps: int, reference: str, score: float, least: float, *more: str) -> Row:
    return Row("PPO", task, steps, reference, score, least, ("agent=ppo", *more))


def cartpole(agent: str, key: str, reference: str, score: float, greedy: bool = False) -> Row:
    return Row(agent, "CartPole-v1", 500_000, reference, score, 450, (f"agent={key}",), greedy)


def quick(task: str, steps: int, score: float, least: float) -> Row:
    return Row("DreamerV3 quick", task, steps, TUNED, score, least, QUICK, greedy=True)


def sac_control(task: str, reference: str, score: float, least: float) -> Row:
    settings = ("agent=sac", "env.action_repeat=2")
    name = f"gymnasium:dm_control/{task}-v0"
    return Row("SAC", name, 50_000, reference, score, least, settings, greedy=True)


def barlow_catch(agent: str, score: float, least: float, *more: str) -> Row:
    settings = (*QUICK, "agent.dreamer_v3.representation=barlow", *more)
    return Row(agent, "Catch-v0", 15_000, "With a decoder", score, least, settings, greedy=True)


ROWS = {
    "ppo-cartpole": ppo("CartPole-v1", 500_000, "CleanRL", 490, 480),
    "ppo-lunar-lander": ppo("gymnasium:LunarLander-v3", 300_000, "SB3 zoo at 1M", 242, 200),
    "ppo-hopper": ppo("gymnasium:Hopper-v4", 1_000_000, "CleanRL", 2383, 2383),
    "ppo-inverted-pendulum": ppo(
        "gymnasium:InvertedPendulum-v4", 300_000, "CleanRL at 1M", 963, 940
    ),
    "ppo-pendulum": ppo("Pendulum-v1", 200_000, "SB3 zoo", -172, -220),
    "ppo-ball-in-cup": ppo(
        "gymnasium:dm_control/ball_in_cup-catch-v0",
        250_000,
        "DreamerV3's PPO baseline",
        636,
        636,
        "env.action_repeat=2",
    ),
    "ppo-breakout": ppo(
        "gymnasium:MinAtar/Breakout-v0", 1_000_000, "MinAtar's actor-critic", 10, 10
    ),
    "ppo-repeat-previous": Row(
        "PPO with an LSTM",
        "gymnasium:popgym-RepeatPreviousEasy-v0",
        1_000_000,
        "POPGym at 15M",
        1,
        0.9,
        ("agent.ppo.network.memory=lstm",),
    ),
    "impala-cartpole": cartpole("IMPALA", "impala", "SB3 zoo's A2C", 500),
    "option-critic-cartpole": cartpole("Option-critic", "option_critic", "SB3 zoo's A2C", 500),
    "r2d2-cartpole": cartpole("R2D2", "r2d2", "CleanRL's DQN", 489, greedy=True),
    "sac-pendulum": Row(
        "SAC", "Pendulum-v1", 10_000, "SB3 zoo at 20k", -157, -200, ("agent=sac",), greedy=True
    ),
    "sac-finger-spin": sac_control("finger-spin", "TD-MPC2", 948, 900),
    "sac-cheetah-run": sac_control("cheetah-run", "SimbaV2", 642, 642),
    "quick-cartpole": quick("CartPole-v1", 20_000, 493, 450),
    "quick-pendulum": quick("Pendulum-v1", 15_000, -186, -220),
    "quick-catch": quick("Catch-v0", 15_000, 0.93, 0.9),
    "quick-breakout": quick("gymnasium:MinAtar/Breakout-v0", 100_000, 5.3, 7),
    "quick-swingup": Row(
        "DreamerV3 quick",
        "gymnasium:dm_control/cartpole-swingup-v0",
        25_000,
        "DreamerV3 of 2023",
        293,
        293,
        (*QUICK, "env.action_repeat=2"),
    ),
    "barlow-catch": barlow_catch("R2-Dreamer quick", 0.922, 0.9),
    "barlow-distracted": barlow_catch(
        "R2-Dreamer quick, with a moving background", 0.95, 0.95, "env.kwargs.background=128"
    ),
    "dream-breakout": Row(
        "PPO in a quick dream",
        "gymnasium:MinAtar/Breakout-v0",
        20_000,
        "PPO on those steps directly",
        2.25,
        4.5,
        ("agent=ppo", "dream.preset=quick", "dream.learners.threads=1"),
    ),
}
