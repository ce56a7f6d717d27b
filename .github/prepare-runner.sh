#!/usr/bin/env bash
# Gives a hosted runner what it lacks to `build` or `smoke` ($1) the row $BACKEND on $PLATFORM.
set -euo pipefail

# A machine of one's own is not ours to change.
[ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] || exit 0

# 14 GB are promised. No row below uses Android's SDK, .NET or Haskell, which take more than that.
free_space() {
  sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
}

apt_install() {
  sudo apt-get update
  sudo apt-get install -y "$@"
}

case "$1 $PLATFORM $BACKEND" in
  "build android-"*)
    # The runner's own ANDROID_NDK names an older one.
    version=$(grep -o 'ndk;[0-9.]*' "recipes/platforms/$PLATFORM.toml" | cut -d';' -f2)
    "$ANDROID_HOME/cmdline-tools/latest/bin/sdkmanager" "ndk;$version" <<< y
    echo "ANDROID_NDK=$ANDROID_HOME/ndk/$version" >> "$GITHUB_ENV"
    ;;
  "build linux-"*" cuda"* | "build linux-"*" rocm"* | "build linux-"*" sycl-"*) free_space ;;
  "smoke linux-s390x "*) apt_install qemu-user ;;
  "smoke musllinux-"*) apt_install musl ;;
  "smoke linux-"*" vulkan") apt_install libvulkan1 mesa-vulkan-drivers ;;
  "smoke linux-"*" openvino") apt_install ocl-icd-libopencl1 ;;
esac

# Four compilers of CUDA's largest files can exhaust the 16 GB of memory.
if [[ "$1 $BACKEND" == "build cuda"* ]]; then
  echo CMAKE_BUILD_PARALLEL_LEVEL=3 >> "$GITHUB_ENV"
fi
