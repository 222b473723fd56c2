"""Searches PPO's settings with Optuna, and stops the trials that fall behind.

Start `dreamweir serve`, and then run: python examples/optuna_search.py [TRIALS [STEPS]]
"""

import sys

import optuna

import dreamweir


def search(client: dreamweir.Client, trials: int, steps: int) -> optuna.Study:
    period = steps // 10
    config = {
        "name": "search",
        "env": {"id": "CartPole-v1"},
        "agent": {"ppo": {}},
        "stop": {"env_steps": steps},
        "evaluation": {"every_env_steps": period},
    }

    def objective(trial: optuna.Trial) -> float:
        rate = trial.suggest_float("learning_rate", 1e-6, 1e-2, log=True)
        clip = trial.suggest_float("clip", 0.1, 0.4)
        id = client.submit(
            config, {"agent.ppo.optimizer.learning_rate": rate, "agent.ppo.clip": clip}
        )
        trial.set_user_attr("experiment", id)
        seen, reported = None, 0
        for status in client.watch(id):
            if status.state == "failed":
                raise dreamweir.DreamweirError(f"{id} failed: {status.error}")
            if status.ended or status.env_steps // period == seen:
                continue
            seen = status.env_steps // period
            # A pruner compares trials at equal steps, so each evaluation counts under its period.
            for row in client.metrics(id):
                number, score = int(row["env_steps"] or 0) // period, row.get("eval_return")
                if score is not None and number > reported:
                    trial.report(score, number)
                    reported = number
            if trial.should_prune():
                client.stop(id)
                raise optuna.TrialPruned
        return status.eval_return or 0.0

    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=2),
    )
    study.optimize(objective, n_trials=trials, catch=[dreamweir.DreamweirError])
    return study


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    steps = int(sys.argv[2]) if len(sys.argv) > 2 else 200_000
    with dreamweir.Client() as client:
        study = search(client, trials, steps)
    print(study.best_value, study.best_params, study.best_trial.user_attrs["experiment"])
