#!/usr/bin/env bash
# Prints the comparison of Yen (2019) for a file of counts: per-unit fit, fusion with communities, and kMLE.
# Usage: scripts/paper_table.sh DATA --out DIR [the column options of `pairfuse fit`]
set -euo pipefail
exec "$(dirname "$0")/../build/bin/pairfuse" fit "$@" --model multinomial --graph threshold:0.5 --select bic \
  --communities --baseline kmle
