// Decodes an image as a viewer shows it: upright, and on white. Include it after stb_image.h.

#pragma once

#include "exif-orientation.h"

#include <climits>
#include <cstdlib>
#include <utility>

// Changes a stored size into the one that is shown.
// Called from tools/mtmd/mtmd-helper.cpp
inline void hook_size_as_shown(const unsigned char * file, size_t size, int & width, int & height) {
    if (hooks::exif_orientation({(const char *) file, size}) >= 5) {
        std::swap(width, height);
    }
}

// Returns RGB rows for stbi_image_free(), or null.
// Called from tools/mtmd/mtmd-helper.cpp
inline unsigned char * hook_load_image_as_shown(const unsigned char * file, size_t size, int & width, int & height) {
    unsigned char * stored =
        size <= INT_MAX ? stbi_load_from_memory(file, (int) size, &width, &height, nullptr, 4) : nullptr;
    if (!stored) {
        return nullptr;
    }
    const int orientation = hooks::exif_orientation({(const char *) file, size});
    const bool transposed = orientation >= 5;
    const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
    const bool from_below = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const size_t columns = width, rows = height;
    auto * shown = (unsigned char *) STBI_MALLOC(columns * rows * 3);
    for (size_t y = 0; shown && y < rows; y++) {
        for (size_t x = 0; x < columns; x++) {
            const size_t column = from_right ? columns - 1 - x : x, row = from_below ? rows - 1 - y : y;
            const unsigned char * in = stored + 4 * (row * columns + column);
            unsigned char * out = shown + 3 * (transposed ? x * rows + y : y * columns + x);
            for (int channel = 0; channel < 3; channel++) {
                out[channel] = (unsigned char) ((in[channel] * in[3] + 255 * (255 - in[3]) + 127) / 255);
            }
        }
    }
    stbi_image_free(stored);
    hook_size_as_shown(file, size, width, height);
    return shown;
}
