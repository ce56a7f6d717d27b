# Adds to libllama the parts of common/ that the Python package calls. No header declares these functions, so they are
# outside the ABI. They are compiled apart, since common/ and src/ each have a unicode.h.
set(common ../../../common)
add_library(llama-private-interface OBJECT gpu-memory.cpp schemas.cpp ${common}/json.cpp ${common}/unicode.cpp)
target_include_directories(llama-private-interface PRIVATE ${common} ../../../include ../../../vendor)
target_compile_definitions(llama-private-interface PRIVATE $<TARGET_PROPERTY:llama,COMPILE_DEFINITIONS>)
target_compile_features(llama-private-interface PRIVATE cxx_std_17)
target_link_libraries(llama-private-interface PRIVATE ggml)
set_target_properties(llama-private-interface PROPERTIES POSITION_INDEPENDENT_CODE ON)
if(NOT MSVC)
  target_compile_options(llama-private-interface PRIVATE -Os)
endif()

target_sources(llama PRIVATE $<TARGET_OBJECTS:llama-private-interface>)
