#!/usr/bin/env bash
# Usage: slurm_run.sh PARTITION JOB_NAME SCRIPT [its arguments]
# GPUS counts the tasks. Also read: GPUS_PER_NODE, CPUS_PER_TASK, SRUN_ARGS, and GRES ("none" for CPUs).
set -euo pipefail
tasks=${GPUS:-8}
per_node=${GPUS_PER_NODE:-$((tasks < 8 ? tasks : 8))}
read -ra extra <<<"${SRUN_ARGS:-}"
exec srun --partition="$1" --job-name="$2" --ntasks="$tasks" --ntasks-per-node="$per_node" \
  --gres="${GRES:-gpu:$per_node}" --cpus-per-task="${CPUS_PER_TASK:-5}" --kill-on-bad-exit=1 \
  "${extra[@]}" "${PYTHON:-python}" -u "$(dirname "$0")/$3" --launcher slurm "${@:4}"
