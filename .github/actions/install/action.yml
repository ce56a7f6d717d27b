name: Install prebuilt llama.cpp wheels
description: Installs one backend by address and hash, and fails when `llama doctor` does.

inputs:
  index:
    description: The address of the index's front page, or a folder with a copy of its requirements/
    required: true
  version:
    description: The release to install
    required: true
  backend:
    description: The extra to install, such as cpu, vulkan or cuda13
    default: cpu
  python:
    description: The Python to install into. It needs pip.
    default: python

runs:
  using: composite
  steps:
    - shell: bash
      env:
        INDEX: ${{ inputs.index }}
        VERSION: ${{ inputs.version }}
        BACKEND: ${{ inputs.backend }}
        PYTHON: ${{ inputs.python }}
      run: '"$PYTHON" "$GITHUB_ACTION_PATH/install.py" "$INDEX" "$VERSION" "$BACKEND"'
