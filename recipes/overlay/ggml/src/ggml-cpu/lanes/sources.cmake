# Each of these compiles to nothing where the CPU lacks its instructions.
file(GLOB lane_sources "${CMAKE_CURRENT_LIST_DIR}/*.cpp")
list(APPEND GGML_CPU_SOURCES ${lane_sources})
