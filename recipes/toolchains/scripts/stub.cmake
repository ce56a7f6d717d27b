# Makes something to link against for a C library that only the user's machine has, such as a
# driver. It has the library's name, and an empty function for each name in the library's header.
#
#   STUB_LIBRARY   the file name at run time
#   STUB_HEADER    the header
#   STUB_PREFIX    how the functions' names begin, before a capital letter
#   STUB_VARIABLE  the variable that gets the result

block(PROPAGATE ${STUB_VARIABLE})
  set(folder "${CMAKE_BINARY_DIR}/stub")
  file(READ "${STUB_HEADER}" header)
  string(REGEX MATCHALL "[ \t\n(*]${STUB_PREFIX}[A-Z][A-Za-z0-9_]*" names "${header}")
  list(TRANSFORM names REPLACE "[ \t\n(*]" "")
  list(REMOVE_DUPLICATES names)
  if(NOT names)
    message(FATAL_ERROR "${STUB_HEADER} has no name that begins with ${STUB_PREFIX}")
  endif()
  if(WIN32)
    set(export "__declspec(dllexport) ")
    set(stub "${folder}/build/stub.lib")
  else()
    set(export "")
    set(stub "${folder}/build/${STUB_LIBRARY}")
  endif()
  list(TRANSFORM names REPLACE ".+" "${export}void \\0(void) {}\n")
  file(WRITE "${folder}/stub.c" ${names})
  file(CONFIGURE OUTPUT "${folder}/CMakeLists.txt" @ONLY CONTENT [[
    cmake_minimum_required(VERSION 3.25)
    project(stub C)
    add_library(stub SHARED stub.c)
    get_filename_component(name "@STUB_LIBRARY@" NAME_WE)
    get_filename_component(suffix "@STUB_LIBRARY@" EXT)
    set_target_properties(stub PROPERTIES PREFIX "" OUTPUT_NAME ${name} SUFFIX ${suffix}
                          IMPORT_PREFIX "" ARCHIVE_OUTPUT_NAME stub IMPORT_SUFFIX .lib)
  ]])
  try_compile(built PROJECT stub SOURCE_DIR "${folder}" BINARY_DIR "${folder}/build" NO_CACHE
              CMAKE_FLAGS -DCMAKE_BUILD_TYPE=Release OUTPUT_VARIABLE output)
  if(NOT built)
    message(FATAL_ERROR "The stub of ${STUB_LIBRARY} did not build:\n${output}")
  endif()
  set(${STUB_VARIABLE} "${stub}")
endblock()
