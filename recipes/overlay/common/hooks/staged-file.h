// Writes a file beside its place, so that a failure leaves the earlier one whole.

#pragma once

#include <filesystem>
#include <random>
#include <string>
#include <system_error>

// Called from common/ngram-cache.cpp, tools/server/server-context.cpp
class hook_staged_file {
  public:
    explicit hook_staged_file(const std::string & target) :
        path(target + "." + std::to_string(std::random_device()()) + ".part"), target(target) {}

    ~hook_staged_file() {
        std::error_code ignored;
        std::filesystem::remove(std::filesystem::u8path(path), ignored);
    }

    // Puts what was written to `path` in its place. Returns false if that fails.
    bool commit() const {
        std::error_code error;
        std::filesystem::rename(std::filesystem::u8path(path), std::filesystem::u8path(target), error);
        return !error;
    }

    const std::string path;

  private:
    const std::string target;
};
