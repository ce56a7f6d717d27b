#!/bin/sh
# musl-python.sh ARCHIVES: compiles a Python for musl, with ctypes and zlib, into the working folder.
set -eu
prefix=$PWD
mkdir sources
cd sources
for archive in "$1"/*.orig.tar.*; do
  case $archive in *.asc) ;; *) tar xf "$archive" ;; esac
done

# Unoptimised, since a smoke spends its time in the natives.
export CC=musl-gcc CFLAGS="-O0 -fPIC" CPPFLAGS="-I$prefix/include"
# Its threads then need more stack than musl gives them by itself.
export LDFLAGS="-L$prefix/lib -Wl,-z,stack-size=4194304"
export PKG_CONFIG_LIBDIR="$prefix/lib/pkgconfig"
MAKEFLAGS="-j$(nproc)"
export MAKEFLAGS
system="--prefix=$prefix --build=x86_64-linux-musl"

(cd zlib-* && ./configure --prefix="$prefix" --static && make libz.a && make install)
# shellcheck disable=SC2086
(cd libffi-* && autoreconf --install && ./configure $system --disable-shared --disable-docs --disable-exec-static-tramp \
  --disable-multi-os-directory && make install)
# musl-gcc gives the name of glibc's system.
sed -i 's/.CC --print-multiarch/true/' Python-*/configure
# shellcheck disable=SC2086
(cd Python-* && OPT=-DNDEBUG ./configure $system --without-ensurepip --without-mimalloc \
  --disable-test-modules && make && make install)
cd ..
rm -rf sources
bin/python3 -c "import ctypes, zlib"
