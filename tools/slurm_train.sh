#!/usr/bin/env bash
# Usage: slurm_train.sh PARTITION JOB_NAME CONFIG WORK_DIR [train.py's options]
set -euo pipefail
: "${4:?give PARTITION JOB_NAME CONFIG WORK_DIR}"
exec bash "$(dirname "$0")/slurm_run.sh" "$1" "$2" train.py "$3" --work-dir "$4" "${@:5}"
