# Keeps the build's folder and its time out of the binaries, as -ffile-prefix-map does elsewhere.
if(CMAKE_C_COMPILER_ID STREQUAL "MSVC")
  cmake_path(GET NATIVES_SOURCE PARENT_PATH work)
  cmake_path(NATIVE_PATH work NORMALIZE work)
  add_compile_options("$<$<COMPILE_LANG_AND_ID:C,MSVC>:/d1trimfile:${work}>"
                      "$<$<COMPILE_LANG_AND_ID:CXX,MSVC>:/d1trimfile:${work}>"
                      "$<$<COMPILE_LANG_AND_ID:CXX,IntelLLVM>:/clang:-ffile-prefix-map=${work}=..>")
  # nvcc takes a backslash in -Xcompiler for an escape.
  string(REPLACE "\\" "\\\\" work "${work}")
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=/d1trimfile:${work}>")
endif()
add_link_options("LINKER:/Brepro")
