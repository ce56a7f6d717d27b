#!/bin/sh
# wine-on-qemu.sh ROOT: makes the working folder a copy of ROOT in which wine for Arm can start.
set -eu
cp -al "$1"/usr "$1"/etc "$1"/lib .

# wine starts its own programs, which the kernel could not run. It goes through the preloader, if
# there is one. The server stays for a while, since each start takes long.
qemu="exec qemu-aarch64 -cpu neoverse-n1 -L $PWD"
rm -f usr/lib/wine/wine64-preloader usr/lib/wine/wineserver
printf '#!/bin/sh\n%s "$@"\n' "$qemu" >usr/lib/wine/wine64-preloader
printf '#!/bin/sh\n%s "$0"64 -p30 "$@"\n' "$qemu" >usr/lib/wine/wineserver
chmod +x usr/lib/wine/wine64-preloader usr/lib/wine/wineserver

# Before version 8.1, qemu shows the host's.
mkdir proc
printf 'processor\t: 0\nFeatures\t: fp asimd crc32 atomics fphp asimdhp asimddp\nCPU architecture: 8\n' >proc/cpuinfo

usr/lib/wine/wine64-preloader "$PWD/usr/lib/wine/wine64" wineboot --init
