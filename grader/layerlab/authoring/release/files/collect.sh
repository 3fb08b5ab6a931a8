#!/usr/bin/env bash
# Usage: collect.sh LIST FOLDER. Copies the solution files of each listed repository, and no others.
set -euo pipefail
list=$1
folder=$2
if [ -e "$folder" ]; then
  echo "$folder already exists. Remove it, or name another folder." >&2
  exit 2
fi
clones=$(mktemp -d)
trap 'rm -rf "$clones"' EXIT
export GIT_TERMINAL_PROMPT=0
# shellcheck disable=SC2016  # Git's own shell expands it, so the token is in no command line.
token='!f() { echo username=x-access-token; echo "password=${STUDENTS_TOKEN:-}"; }; f'

while read -r student address _ || [ -n "$student" ]; do
  case "$student" in "" | "#"*) continue ;; esac
  if [ -z "$address" ] || [[ "$student" == */* ]] || [ -e "$folder/$student" ]; then
    echo "$list: each line needs a student's id, used once, and an address. See: $student" >&2
    exit 2
  fi
  # A repository that cannot be read leaves an empty folder, which is flagged for a person.
  mkdir -p "$folder/$student"
  clone=$clones/$student
  if git -c core.symlinks=false -c "credential.https://github.com.helper=$token" \
    clone --quiet --depth 1 -- "$address" "$clone" < /dev/null; then
    for work in "$clone/solution" "$clone/answers" "$clone/notebooks" "$clone"/*.ipynb; do
      if [ -e "$work" ]; then mv "$work" "$folder/$student/"; fi
    done
    rm -rf "$clone"
  else
    echo "Could not clone the repository of $student." >&2
  fi
done < <(sed '1s/^\xef\xbb\xbf//' "$list" | tr -d '\r')
