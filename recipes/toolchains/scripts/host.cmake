# For a program that a cross build runs. The flags in the environment are the target's.
set(CMAKE_C_COMPILER "$ENV{HOST_CC}")
set(CMAKE_CXX_COMPILER "$ENV{HOST_CXX}")
set(CMAKE_C_FLAGS "" CACHE STRING "")
set(CMAKE_CXX_FLAGS "" CACHE STRING "")
set(CMAKE_EXE_LINKER_FLAGS "-static-libstdc++" CACHE STRING "")
