#!/usr/bin/env bash
# sbatch deploy/slurm/experiment.sh CONFIG, from a directory that all nodes see.
# DREAMWEIR_CREDENTIALS must be set, and Dreamweir's programs be on PATH.
#SBATCH --nodes=2 --gpus-per-node=4 --exclusive --time=24:00:00
set -euo pipefail

ranks=$((4 * SLURM_JOB_NUM_NODES))
actors=16
DREAMWEIR_COORDINATOR=$(hostname):7340
export DREAMWEIR_COORDINATOR
dreamweir serve --launcher manual --listen "$DREAMWEIR_COORDINATOR" --state-dir "state-$SLURM_JOB_ID" &
server=$!
for _ in {1..30}; do dreamweir list >/dev/null 2>&1 && break; sleep 1; done
id=$(dreamweir submit "$1" learners.count="$ranks" actors.count="$actors" replay.shards=1)

# ROLE COUNT [FLAG...]. Each task takes its index from Slurm, and is started again if it is lost.
start() {
  # shellcheck disable=SC2016 # Each task expands it, on its own node.
  srun --overlap --ntasks "$2" "${@:3}" sh -c \
    'for try in 1 2 3 4; do "$0" --experiment "$1" --host "$(hostname)" && break; done' \
    "dreamweir-$1" "$id" &
}
start replay 1 --nodes 1
start evaluator 1 --nodes 1
start actor "$actors"
start learner "$ranks" --ntasks-per-node 4 --gpus-per-node 4

trap 'kill "$server"; wait' EXIT
dreamweir watch "$id"
