#!/usr/bin/env bash
# Gradescope runs this once, to build the image.
set -euo pipefail
source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
[ -f "$source_dir/hidden.pack" ] || source_dir=/autograder/source
venv=$(dirname "$source_dir")/venv

use_installed_python() {
  for python in python3 python3.14 python3.13 python3.12 python3.11; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      "$python" -m venv "$venv" && return
    fi
  done
  return 1
}

# The default image has Python 3.10, which is too old, and only a release candidate of 3.11 in apt.
fetch_python_with_uv() {
  python3 -m pip install --quiet uv && python3 -m uv venv --clear --seed --python 3.12 "$venv"
}

fetch_python_with_apt() {
  apt-get update && apt-get install -y python3.11 python3.11-venv && use_installed_python
}

use_installed_python || fetch_python_with_uv || fetch_python_with_apt
cd "$source_dir"
"$venv/bin/python" -m pip install --quiet --no-cache-dir -r requirements.txt

# The judge reads this as root. A worker gives up root's privileges, and then cannot.
if [ "$(id -u)" = 0 ]; then chmod 000 hidden.pack; fi
