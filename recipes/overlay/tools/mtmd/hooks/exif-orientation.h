// Reads how a JPEG or a PNG asks to be turned. The layouts are those of CIPA DC-008 (Exif), section
// 4.5, and of https://www.w3.org/TR/png-3/#eXIf

#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace hooks {

// What lies past the end is left out.
inline std::string_view bytes_at(std::string_view bytes, uint64_t start, uint64_t size = UINT64_MAX) {
    bytes.remove_prefix(std::min<uint64_t>(start, bytes.size()));
    return bytes.substr(0, std::min<uint64_t>(size, bytes.size()));
}

// It is 0 where the bytes end too early.
inline uint64_t number_at(std::string_view bytes, uint64_t start, size_t size, bool big_endian = true) {
    bytes = bytes_at(bytes, start, size);
    uint64_t number = 0;
    for (size_t i = 0; bytes.size() == size && i < size; i++) {
        number = number << 8 | (unsigned char) bytes[big_endian ? i : size - 1 - i];
    }
    return number;
}

constexpr std::string_view EXIF_PREFIX("Exif\0\0", 6);

inline std::string_view exif_of_jpeg(std::string_view file) {
    constexpr uint64_t APP1 = 0xE1, START_OF_SCAN = 0xDA;
    // Decoders skip stray bytes before a marker, which is the last of a run of 0xFF.
    for (size_t at = 2; (at = file.find_first_not_of('\xFF', file.find('\xFF', at))) != file.npos;) {
        const uint64_t marker = number_at(file, at, 1), size = number_at(file, at + 1, 2);
        if (marker == START_OF_SCAN || size < 2) {
            break;
        }
        const std::string_view segment = bytes_at(file, at + 3, size - 2);
        if (marker == APP1 && bytes_at(segment, 0, EXIF_PREFIX.size()) == EXIF_PREFIX) {
            return segment;
        }
        at += 1 + size;
    }
    return {};
}

inline std::string_view exif_of_png(std::string_view file) {
    // A chunk is its size, its name, its data and a checksum.
    for (uint64_t at = 8; at < file.size(); at += 12 + number_at(file, at, 4)) {
        if (bytes_at(file, at + 4, 4) == "eXIf") {
            return bytes_at(file, at + 8, number_at(file, at, 4));
        }
    }
    return {};
}

// From 1 to 8. It is 1, as stored, where the tag is missing or damaged.
inline int exif_orientation(std::string_view file) {
    constexpr uint64_t ORIENTATION = 0x0112, LONG = 4, ENTRY_BYTES = 12;
    std::string_view exif = bytes_at(file, 0, 2) == "\xFF\xD8" ? exif_of_jpeg(file)
                            : bytes_at(file, 1, 3) == "PNG"    ? exif_of_png(file)
                                                               : std::string_view();
    if (bytes_at(exif, 0, EXIF_PREFIX.size()) == EXIF_PREFIX) {
        exif.remove_prefix(EXIF_PREFIX.size());
    }
    const auto number = [&](uint64_t at, size_t size) {
        return number_at(exif, at, size, bytes_at(exif, 0, 2) == "MM");
    };
    // The first directory is a count, and then entries of a tag, a type, a count and a value.
    const uint64_t directory = number(4, 4);
    for (uint64_t i = 0; i < number(directory, 2); i++) {
        const uint64_t entry = directory + 2 + i * ENTRY_BYTES;
        if (number(entry, 2) == ORIENTATION) {
            const uint64_t value = number(entry + 8, number(entry + 2, 2) == LONG ? 4 : 2);
            return value >= 1 && value <= 8 ? (int) value : 1;
        }
    }
    return 1;
}

} // namespace hooks
