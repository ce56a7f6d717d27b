# Compiles four more of upstream's tools into the one executable, each with another name for its main().
foreach(TOOL imatrix gguf-split tokenize tts)
    set(SOURCE "${CMAKE_CURRENT_LIST_DIR}/../../tools/${TOOL}/${TOOL}.cpp")
    string(MAKE_C_IDENTIFIER "llama_${TOOL}_main" ENTRY)
    target_sources(llama-app PRIVATE "${SOURCE}")
    set_source_files_properties("${SOURCE}" PROPERTIES COMPILE_DEFINITIONS "main=${ENTRY}")
endforeach()
target_link_libraries(llama-app PRIVATE mtmd)
