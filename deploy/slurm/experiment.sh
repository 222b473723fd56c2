#!/usr/bin/env bash
# sbatch deploy/slurm/experiment.sh CONFIG [KEY=VALUE...], from a directory that all nodes see.
# Dreamweir's programs must be on PATH, and on several nodes DREAMWEIR_CREDENTIALS must be set.
# The run is in DREAMWEIR_RUNS, by default runs/slurm-JOB, and is resumed if it is there already.
#SBATCH --nodes=2 --gpus-per-node=4 --exclusive --time=24:00:00
#SBATCH --requeue --signal=B:USR1@300 --open-mode=append
set -euo pipefail

# Prints the address at which the other nodes reach this one. Debian names a host 127.0.1.1.
own_address() {
  if ((SLURM_JOB_NUM_NODES == 1)); then
    echo 127.0.0.1
    return
  fi
  { getent ahostsv4 "$SLURMD_NODENAME" | cut -d ' ' -f 1; hostname -I | tr ' ' '\n'; } |
    awk '!/^127\./ && !found++'
}

# Runs a worker, and starts it again if it is lost. It takes its index from Slurm.
keep_running() {
  for ((tries = 1; tries <= 8; tries++)); do
    SECONDS=0
    "$@" --host "$(own_address)" && break
    ((SECONDS < 600)) || tries=0 # As the coordinator forgives one that has stayed up.
  done
}
export -f own_address keep_running

# SQLite needs a local file system. The database can go, since the run's directory has everything.
state=$(mktemp -d)
dreamweir serve --launcher manual --web-listen off \
  --listen "$(own_address):0" --state-dir "$state" \
  --runs-dir "${DREAMWEIR_RUNS:-runs/slurm-$SLURM_JOB_ID}" 2> >(trap '' TERM; tee "$state/log" >&2) &
server=$!
trap 'kill "$server" 2>/dev/null; wait; rm -rf "$state"' EXIT
until DREAMWEIR_COORDINATOR=$(grep -soPm 1 'listening on \K[^;]+' "$state/log"); do
  kill -0 "$server"
  sleep 0.2
done
export DREAMWEIR_COORDINATOR

id=$(dreamweir list | awk 'NR == 2 {print $1}')
gpus=$((${SLURM_GPUS_ON_NODE:-0} * SLURM_JOB_NUM_NODES))
if [[ $id ]]; then
  dreamweir resume "$id" "${@:2}"
elif ((gpus > 0)); then
  id=$(dreamweir submit "$1" learners.count="$gpus" "${@:2}")
else
  id=$(dreamweir submit "$@")
fi

while read -r count group; do
  flags=(--experiment "$id")
  [[ $group != dream-* ]] || flags+=(--dream)
  nodes=$((count < SLURM_JOB_NUM_NODES ? count : SLURM_JOB_NUM_NODES))
  # The shell must outlive a SIGTERM, or Slurm would kill a learner while it writes its checkpoint.
  srun --overlap --overcommit --cpu-bind=none --input=none --nodes "$nodes" --ntasks "$count" \
    bash -c 'trap : TERM; keep_running "$@"' - "dreamweir-${group#dream-}" "${flags[@]}" &
done < <(dreamweir status "$id" | grep -oP '^(dream-)?(replay|learner|actor|evaluator)(?=-\d+  )' | uniq -c)

# Slurm sends SIGTERM to every process when it preempts, requeues or cancels the job. SIGUSR1 comes
# before the time limit, and only to this script.
trap 'exit 143' TERM
trap 'dreamweir stop "$id" && scontrol requeue "$SLURM_JOB_ID"; exit' USR1
dreamweir watch "$id" &
wait "$!"
