// The tools that more-tools.cmake compiles into the app.

#pragma once

int llama_imatrix_main(int argc, char ** argv);
int llama_gguf_split_main(int argc, const char ** argv);
int llama_tokenize_main(int argc, char ** argv);
int llama_tts_main(int argc, char ** argv);

// Called from app/llama.cpp
static int hook_gguf_split(int argc, char ** argv) {
    return llama_gguf_split_main(argc, const_cast<const char **>(argv));
}
