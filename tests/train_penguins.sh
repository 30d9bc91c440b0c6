#!/bin/bash
# Usage: tests/train_penguins.sh URL [CURL_OPTION]...
# Trains on the sample through curl, showing each command, and checks one prediction.
set -euo pipefail
cd "$(dirname "$0")/data"

url=$1
shift
unshown=(--silent --show-error --fail-with-body --noproxy '*' "$@")
headers=$(mktemp)
trap 'rm -f "$headers"' EXIT

shown_curl() {
    local word line='$ curl'
    for word; do
        [[ $word =~ ^[[:alnum:]@=:/._,-]+$ ]] || word="'$word'"
        line+=" $word"
    done
    printf '\n%s\n' "$line" >&2
    curl --dump-header "$headers" "${unshown[@]}" "$@"
}

shown_curl -N "$url/v1/train?format=text" -F data=@penguins.csv -F target=species \
    -F model=mlp -F optimizer=adam -F epochs=20
job=$(sed -n 's/^location: *\([^[:space:]]*\).*/\1/Ip' "$headers")

penguin='{"island": "Biscoe", "bill_length_mm": 48.7, "bill_depth_mm": 14.9,
  "flipper_length_mm": 218, "body_mass_g": 5300, "sex": "male", "year": 2009}'
answer=$(shown_curl "$url$job/predict" -d "$penguin") || true
echo "$answer"
if ! grep -Eq '"predictions": ?\["Gentoo"\]' <<<"$answer"; then
    echo "The model should have called that penguin a Gentoo." >&2
    exit 1
fi
