#!/bin/bash
# Usage: tests/demo.sh DAEMON
# Starts the daemon on a free port and a scratch data directory, trains on the sample, and predicts.
set -euo pipefail

scratch=$(mktemp -d)
mkfifo "$scratch/output"
"$1" --listen 127.0.0.1:0 --data-dir "$scratch/data" >"$scratch/output" &
daemon=$!
trap 'kill $daemon 2>/dev/null && wait $daemon; rm -rf "$scratch"' EXIT
exec 3<"$scratch/output"
read -r _ _ url <&3

"$(dirname "$0")/train_penguins.sh" "$url"
