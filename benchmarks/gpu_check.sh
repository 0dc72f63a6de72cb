#!/usr/bin/env bash
# The GPU tests and the benchmark, from a bare checkout. Needs torch, Triton and pytest.
# Each is cut off, so that both end within 8 minutes.
set -uo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}

"$python" -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "torch sees no GPU")' || exit
timeout 240 "$python" -m pytest -q tests/ops/test_kernels.py tests/ops/test_backends.py \
  -k '(triton or compiled or kernel_falls or sound) and not cpu'
tests=$?
timeout 220 "$python" benchmarks/attention.py --device cuda
exit $((tests || $?))
