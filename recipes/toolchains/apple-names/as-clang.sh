# as-clang.sh COMMAND...: runs zig's compiler with the options that CMake gives Apple's clang.
for word; do
  shift
  case $word in
    -march=*sme*) word=-mcpu=apple_m4 ;;
    -march=*i8mm*) word=-mcpu=apple_m2 ;;
    -march=armv*) word=-mcpu=apple_m1 ;;
    -bundle) word=-shared ;;
  esac
  set -- "$@" "$word"
done
exec "$@"
