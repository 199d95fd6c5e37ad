#!/bin/sh
# Two doors keep their biometric templates on one server, which cannot tell whose each is.
# Three people may enter the lobby, and only the first of them the vault. scan.txt is a new scan of
# the second person. The templates are random bits. answer.txt is what this prints.
set -eu
cd "$(dirname "$0")"
homes=$(mktemp -d)

hushmath pool init --dir "$homes" --member lobby --member vault --member hr > /dev/null
hushmath-server --home "$homes/server" 2> "$homes/log" &
trap 'kill $!; rm -r "$homes"' EXIT
until grep -qs listening "$homes/log"; do kill -0 $!; sleep 0.1; done

for door in lobby vault; do
    hushmath pool key --home "$homes/$door" --pool doors --mode sent-key --bits 1024 --out "$homes/$door.key"
    hushmath pool add --home "$homes/hr" --pool doors --key "$homes/$door.key" --input $door.txt > /dev/null
done

for door in lobby vault; do
    hushmath pool match --home "$homes/$door" --pool doors --input scan.txt --within 100
done
