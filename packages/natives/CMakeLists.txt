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
  # Upstream's modules use threads without linking to them, and so got glibc's oldest versions.
  add_link_options(-pthread)
  set(is_library "$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>")
  file(CONFIGURE OUTPUT program.map CONTENT "{ local: *; };\n")
  add_link_options(
    "-Wl,--version-script=${CMAKE_CURRENT_BINARY_DIR}/$<IF:${is_library},exports,program>.map"
    "$<${is_library}:-Wl,-Bsymbolic>")
elseif(APPLE)
  set(CMAKE_INSTALL_RPATH "@loader_path")
  add_link_options("LINKER:-dead_strip")
  # Static libraries and templates stay private, as the version script keeps them on Linux.
  set(CMAKE_C_VISIBILITY_PRESET hidden)
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
  set(CMAKE_OBJC_VISIBILITY_PRESET hidden)
elseif(MINGW)
  # The names that MSVC gives, so that a module from either compiler fits.
  foreach(kind SHARED_LIBRARY SHARED_MODULE IMPORT_LIBRARY)
    set(CMAKE_${kind}_PREFIX "")
  endforeach()
  set(CMAKE_IMPORT_LIBRARY_SUFFIX ".lib")
  # Left alone, CMake links a dozen system libraries into everything.
  set(CMAKE_C_STANDARD_LIBRARIES "")
  set(CMAKE_CXX_STANDARD_LIBRARIES "")
endif()

# libc++abi tells types apart by address, so with a copy in every library, none could catch an
# exception from another. This file of it is built again to compare them by name.
if(NATIVES_LIBCXXABI)
  add_library(types-by-name OBJECT "${NATIVES_LIBCXXABI}/src/private_typeinfo.cpp")
  target_include_directories(types-by-name PRIVATE "${NATIVES_LIBCXXABI}/include")
  target_compile_definitions(types-by-name PRIVATE _LIBCPP_TYPEINFO_COMPARISON_IMPLEMENTATION=2 _LIBCXXABI_BUILDING_LIBRARY)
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
  if(WIN32)
    foreach(target ggml-base ggml llama mtmd)
      install(FILES $<TARGET_LINKER_FILE:${target}> DESTINATION "${NATIVES_FOLDER}/lib" COMPONENT natives)
    endforeach()
  endif()
  include(consumers/install.cmake)
endif()

function(natives_link_objects objects)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
    endif()
  endforeach()
endfunction()

if(NATIVES_LIBCXXABI)
  natives_link_objects(types-by-name ${NATIVES_TARGETS})
endif()

# The libraries that others link to get room for a longer table of versions. See llama_build/wheel/elf.py.
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND NATIVES_KIND STREQUAL "library")
  file(CONFIGURE OUTPUT room.c CONTENT [[
    __attribute__((used, retain, aligned(8), section(".room"))) static const char room[1024] = {1};
  ]])
  add_library(room OBJECT "${CMAKE_CURRENT_BINARY_DIR}/room.c")
  natives_link_objects(room ggml llama mtmd)
endif()

# A DLL exports all that is not hidden, and lld does not know zig's runtime files by their names.
if(MINGW)
  file(CONFIGURE OUTPUT private-runtime.c CONTENT [[
    __asm__(".section .drectve,\"yn\"\n"
            ".ascii \" -exclude-symbols:atexit,_CRT_INIT,__mingw_module_is_dll\"\n"
            ".ascii \" -exclude-symbols:unw_getcontext,__unw_getcontext\"\n"
            ".ascii \" -exclude-symbols:__libunwind_Registers_arm64_za_disable\"\n");
  ]])
  add_library(private-runtime OBJECT "${CMAKE_CURRENT_BINARY_DIR}/private-runtime.c")
  # A module links to a ggml-base of its own build.
  set(dlls ggml-base ${NATIVES_TARGETS})
  list(REMOVE_DUPLICATES dlls)
  natives_link_objects(private-runtime ${dlls})
endif()

add_custom_target(natives ALL)
add_dependencies(natives ${NATIVES_TARGETS})
set_target_properties(${NATIVES_TARGETS} PROPERTIES PUBLIC_HEADER "" PRIVATE_HEADER "")
install(TARGETS ${NATIVES_TARGETS}
        LIBRARY DESTINATION "${NATIVES_FOLDER}" COMPONENT natives
        RUNTIME DESTINATION "${NATIVES_FOLDER}" COMPONENT natives)
