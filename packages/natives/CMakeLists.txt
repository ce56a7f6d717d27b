# The one project behind every native wheel. llama-build passes the NATIVES_* variables and
# upstream's own options, all taken from the row's recipes.
cmake_minimum_required(VERSION 3.24)
project(natives C CXX)

foreach(name NATIVES_SOURCE NATIVES_FOLDER NATIVES_KIND NATIVES_TARGETS NATIVES_SYMBOL_VERSION)
  if(NOT ${name})
    message(FATAL_ERROR "${name} is not set. Build this project with `llama-build wheel`.")
  endif()
endforeach()

# ggml would ask git for its commit, and get that of whichever repository holds the cache.
set(GIT_EXE OFF)
set(CMAKE_DISABLE_FIND_PACKAGE_Git ON)

# A wheel cannot hold the symbolic links that versioned names need.
set(CMAKE_PLATFORM_NO_VERSIONED_SONAME ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# __FILE__ would otherwise name the build machine's folders.
if(NOT MSVC)
  foreach(map IN LISTS NATIVES_PATH_MAPS)
    add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX,OBJC,HIP>:-ffile-prefix-map=${map}>"
                        "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-ffile-prefix-map=${map}>")
  endforeach()
endif()

if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  set(CMAKE_INSTALL_RPATH "$ORIGIN")
  configure_file(exports.map.in exports.map @ONLY)
  # --disable-new-dtags writes DT_RPATH, which LD_LIBRARY_PATH cannot override.
  add_link_options("LINKER:--disable-new-dtags,--as-needed,--gc-sections,-z,relro,-z,now,-z,noexecstack")
  set(is_library "$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>")
  add_link_options(
    "$<${is_library}:-Wl,--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map>"
    "$<${is_library}:-Wl,-Bsymbolic>"
    "$<$<NOT:${is_library}>:-Wl,--exclude-libs=ALL>")
endif()

add_subdirectory("${NATIVES_SOURCE}" upstream EXCLUDE_FROM_ALL)

if(NATIVES_KIND STREQUAL "library")
  add_executable(llama-probe probe.cpp)
  target_link_libraries(llama-probe PRIVATE ggml ${CMAKE_DL_LIBS})
  target_compile_features(llama-probe PRIVATE cxx_std_17)

  # Argument parsing, JSON and HTTP are most of the compile time and none of the run time.
  if(NOT MSVC AND TARGET llama-common)
    foreach(target llama-common cpp-httplib server-context llama-server-impl llama-cli-impl)
      target_compile_options(${target} PRIVATE -Os)
    endforeach()
    file(GLOB per_token "${NATIVES_SOURCE}/common/sampling.cpp" "${NATIVES_SOURCE}/common/speculative*.cpp"
                        "${NATIVES_SOURCE}/common/ngram-*.cpp")
    set_source_files_properties(${per_token} TARGET_DIRECTORY llama-common PROPERTIES COMPILE_OPTIONS -O3)
  endif()

  file(GLOB headers "${NATIVES_SOURCE}/include/*.h" "${NATIVES_SOURCE}/ggml/include/*.h")
  install(FILES ${headers} "${NATIVES_SOURCE}/tools/mtmd/mtmd.h" "${NATIVES_SOURCE}/tools/mtmd/mtmd-helper.h"
          DESTINATION "${NATIVES_FOLDER}/include" COMPONENT natives)
endif()

add_custom_target(natives ALL)
add_dependencies(natives ${NATIVES_TARGETS})
set_target_properties(${NATIVES_TARGETS} PROPERTIES PUBLIC_HEADER "" PRIVATE_HEADER "")
install(TARGETS ${NATIVES_TARGETS}
        LIBRARY DESTINATION "${NATIVES_FOLDER}" COMPONENT natives
        RUNTIME DESTINATION "${NATIVES_FOLDER}" COMPONENT natives)
