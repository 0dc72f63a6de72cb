#!/usr/bin/env bash
# Usage: slurm_test.sh PARTITION JOB_NAME CONFIG CHECKPOINT [test.py's options]
set -euo pipefail
: "${4:?give PARTITION JOB_NAME CONFIG CHECKPOINT}"
exec bash "$(dirname "$0")/slurm_run.sh" "$1" "$2" test.py "${@:3}"
