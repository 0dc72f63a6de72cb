#!/usr/bin/env bash
# Usage: dist_train.sh CONFIG GPUS [train.py's options]
# On several nodes, set NNODES, NODE_RANK, MASTER_ADDR and PORT.
set -euo pipefail
exec "${PYTHON:-python}" -m torch.distributed.run \
  --nnodes "${NNODES:-1}" --node-rank "${NODE_RANK:-0}" --nproc-per-node "${2:?give CONFIG GPUS}" \
  --master-addr "${MASTER_ADDR:-127.0.0.1}" --master-port "${PORT:-29500}" \
  "$(dirname "$0")/train.py" "$1" --launcher pytorch "${@:3}"
