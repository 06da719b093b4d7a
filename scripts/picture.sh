#!/usr/bin/env bash
# Makes docs/report.png, the README's picture: the top of a report, as Chromium shows it.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$checkout/build/bin/pairfuse" simulate gaussian --units 400 --groups 4 --seed 2 --out panel.h5 --quiet
"$checkout/build/bin/pairfuse" fit panel.h5 --model gaussian --out panel --quiet
flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --hide-scrollbars "--user-data-dir=$scratch/profile")
((EUID != 0)) || flags+=(--no-sandbox)
chromium "${flags[@]}" --window-size=1024,704 --force-device-scale-factor=0.75 --disable-lcd-text \
  --screenshot="$checkout/docs/report.png" "file://$scratch/panel/report.html"
