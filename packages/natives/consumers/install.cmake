# What C and C++ projects build against: a CMake package and a pkg-config file, under upstream's
# names. Upstream's own would name the build machine's prefix, and expect the libraries in lib/.
include(CMakePackageConfigHelpers)

function(natives_install_consumer_files)
  set(out "${CMAKE_CURRENT_BINARY_DIR}/consumers")
  foreach(name LLAMA_VERSION LLAMA_VERSION_BASE LLAMA_BUILD_COMMIT LLAMA_BUILD_NUMBER)
    get_directory_property(${name} DIRECTORY "${NATIVES_SOURCE}" DEFINITION ${name})
  endforeach()
  foreach(name GGML_VERSION GGML_VERSION_BASE)
    get_directory_property(${name} DIRECTORY "${NATIVES_SOURCE}/ggml" DEFINITION ${name})
  endforeach()

  if(WIN32)
    set(LINK_FOLDER "/lib")
    set(RUN_PATH "")
  else()
    set(LINK_FOLDER "")
    set(RUN_PATH [[ -Wl,-rpath,${libdir}]])
  endif()
  configure_file("${CMAKE_CURRENT_LIST_DIR}/llama.pc.in" "${out}/llama.pc" @ONLY NEWLINE_STYLE LF)
  install(FILES "${out}/llama.pc" DESTINATION "${NATIVES_FOLDER}/pkgconfig" COMPONENT natives)

  foreach(package llama ggml)
    string(TOUPPER ${package} upper)
    set(config "${out}/${package}-config")
    # The second pass fills in the libraries' file names.
    configure_file("${CMAKE_CURRENT_LIST_DIR}/${package}-config.cmake.in" "${config}.in" @ONLY)
    file(GENERATE OUTPUT "${config}.cmake" INPUT "${config}.in" NEWLINE_STYLE LF)
    write_basic_package_version_file("${config}-version.cmake" VERSION "${${upper}_VERSION_BASE}"
                                     COMPATIBILITY SameMajorVersion)
    install(FILES "${config}.cmake" "${config}-version.cmake"
            DESTINATION "${NATIVES_FOLDER}/cmake" COMPONENT natives)
  endforeach()
endfunction()
natives_install_consumer_files()
