#!/usr/bin/env bash
# Checks and times the kernels and then the whole models on a GPU, within ten minutes.
# It downloads nothing. The kernels need only torch, Triton and pytest, in a bare checkout.
# Each timing names the back ends that ran. Exits with 1 unless every part ran and met its targets,
# and if any op fell back to its reference.
# Usage: gpu_check.sh [REPORT]
set -uo pipefail
report=$(realpath "${1:-gpu_report.txt}")
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}

"$python" -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "torch sees no GPU")' || exit
: >"$report"
failed=0

# part TITLE END ARGUMENT...
# It is cut off END seconds after the script's start, so it inherits the time that others have left.
part() {
  echo "== $1" | tee -a "$report"
  timeout "$(($2 > SECONDS ? $2 - SECONDS : 1))" "$python" -u "${@:3}" 2>&1 | tee -a "$report"
  case $? in
    0) outcome=passed ;;
    124) outcome="cut off at $2 s" failed=1 ;;
    *) outcome=FAILED failed=1 ;;
  esac
  echo "== $1: $outcome" | tee -a "$report"
}

part "Kernels against their references" 130 -m pytest -q tests/ops/test_kernels.py \
  -k 'papers_heads or far_cluster or point_kernels or (triton and (digits or dropout or radius))'
part "Kernels beside dot-product attention and FlexAttention" 240 benchmarks/speed/attention.py \
  --device cuda --only dense radius rivals
if "$python" -c 'import mmdet3d' 2>/dev/null; then
  part "Whole models" 585 benchmarks/speed/whole_models.py
else
  echo "== Whole models: not run, since mmdet3d does not import. Run make setup." | tee -a "$report"
  failed=1
fi
echo "The report is in $report"
exit $failed
