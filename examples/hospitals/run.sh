#!/bin/sh
# Two hospitals report on a rare disease to its referral centre, which learns only the totals.
# Then one of them files a row for the centre of another disease in the same pool. The figures are
# made up.
#
#   ./run.sh           the centre is told that its totals are spoiled, as in answer.txt
#   ./run.sh compact   the server leaves that row out, as in answer-compact.txt; needs the feature tfhe
set -eu
cd "$(dirname "$0")"
mode=${1:-detect}
homes=$(mktemp -d)

hushmath pool init --dir "$homes" --member centre --member other --member north --member south > /dev/null
hushmath-server --home "$homes/server" 2> "$homes/log" &
trap 'kill $!; rm -r "$homes"' EXIT
until grep -qs listening "$homes/log"; do kill -0 $!; sleep 0.1; done

for centre in centre other; do
    hushmath pool key --home "$homes/$centre" --pool cases --mode "$mode" --max 250 \
        --columns patients,recovered --out "$homes/$centre.key"
done

for hospital in north south; do
    hushmath pool add --home "$homes/$hospital" --pool cases --key "$homes/centre.key" --input $hospital.csv > /dev/null
done
hushmath pool sum --home "$homes/centre" --pool cases

hushmath pool add --home "$homes/south" --pool cases --key "$homes/other.key" --input other.csv > /dev/null
hushmath pool sum --home "$homes/centre" --pool cases || echo "spoiled: exit $?"
