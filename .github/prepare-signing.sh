#!/usr/bin/env bash
# Installs osslsigncode on a runner, and writes $CERTIFICATE and $KEY into its temporary folder.
set -euo pipefail

if [ "$RUNNER_OS" = Windows ]; then
  /c/msys64/usr/bin/pacman --sync --refresh --noconfirm mingw-w64-ucrt-x86_64-osslsigncode
  # Only this program goes on PATH: its neighbours would be taken for the build's own tools.
  printf '@C:\\msys64\\ucrt64\\bin\\osslsigncode.exe %%*\n' > "$(dirname "$(command -v python)")/osslsigncode.cmd"
else
  sudo apt-get update
  sudo apt-get install -y osslsigncode
fi

umask 077
printf '%s\n' "$CERTIFICATE" > "$RUNNER_TEMP/certificate.pem"
printf '%s\n' "${KEY:?the secret AUTHENTICODE_KEY is not set}" > "$RUNNER_TEMP/key.pem"
