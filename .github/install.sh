#!/usr/bin/env bash
# Installs this checkout's builder, with the pinned tools. Arguments go to pip.
set -euo pipefail

python -m pip install "pip>=25.1"
python -m pip install --editable ".[build]" --requirement .github/requirements.txt "$@"
