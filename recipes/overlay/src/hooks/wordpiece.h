// WordPiece, with the same tokens as BERT's own tokenizer.

#pragma once

#include "bert-categories.h"
#include "llama-vocab.h"
#include "unicode.h"

#include <algorithm>
#include <string>
#include <vector>

// Called from src/llama-vocab.cpp
class hook_wordpiece {
  public:
    explicit hook_wordpiece(const llama_vocab & vocab) : vocab(vocab), options(vocab.get_normalizer_opts()) {}

    void tokenize(const std::string & text, std::vector<llama_token> & output) {
        for (const uint32_t point : normalized(text)) {
            const auto category = hooks::bert_category(point);
            if (category.is_whitespace) {
                end_word(output);
            } else if (category.is_punctuation || (point < 0x7F && category.is_symbol) || hooks::is_ideograph(point)) {
                end_word(output);
                append(point);
                end_word(output);
            } else if (!(options.strip_accents && category.is_accent_mark)) {
                append(point);
            }
        }
        end_word(output);
    }

  private:
    // The vocabulary has this before each piece that starts a word.
    static constexpr const char * START = "\xe2\x96\x81";
    static constexpr size_t START_BYTES = 3;
    static constexpr size_t LONGEST_WORD = 100; // in code points; a longer one is unknown

    std::vector<uint32_t> normalized(const std::string & text) const {
        const auto is_dropped = [](uint32_t point) {
            return point == 0xFFFD ||
                   (hooks::bert_category(point).is_control && point != '\t' && point != '\n' && point != '\r');
        };
        std::vector<uint32_t> points = unicode_cpts_from_utf8(text);
        points.erase(std::remove_if(points.begin(), points.end(), is_dropped), points.end());
        const bool is_ascii = std::all_of(points.begin(), points.end(), [](uint32_t point) { return point < 0x80; });
        if (is_ascii || !(options.strip_accents || options.nfc)) {
            return points;
        }
        return options.strip_accents ? unicode_cpts_normalize_nfd(points) : unicode_cpts_normalize_nfc(points);
    }

    void append(uint32_t point) {
        if (options.lowercase && point == 0x0130) {
            word += "i\xcc\x87"; // the one lowercase form of two code points
            length += 2;
        } else {
            word += unicode_cpt_to_utf8(options.lowercase ? unicode_tolower(point) : point);
            length++;
        }
    }

    void end_word(std::vector<llama_token> & output) {
        const size_t before = output.size();
        if (length > LONGEST_WORD || (length > 0 && !add_pieces(output))) {
            output.resize(before);
            output.push_back(vocab.token_unk());
        }
        word.resize(START_BYTES);
        length = 0;
    }

    // Takes the longest piece each time. Returns false if there is none for some part of the word.
    bool add_pieces(std::vector<llama_token> & output) const {
        for (size_t at = 0, size; at < word.size(); at += size) {
            // A U+2581 of the text itself does not start a word.
            const bool is_literal = at > 0 && word.compare(at, START_BYTES, START) == 0;
            llama_token piece = LLAMA_TOKEN_NULL;
            size = std::min<size_t>(word.size() - at, is_literal ? START_BYTES : vocab.max_token_len());
            while (size > 0 && (piece = vocab.text_to_token(word.substr(at, size))) == LLAMA_TOKEN_NULL) {
                size--;
            }
            if (size == 0) {
                return false;
            }
            output.push_back(piece);
        }
        return true;
    }

    const llama_vocab & vocab;
    const llama_vocab::normalizer_options options;
    std::string word = START;
    size_t length = 0;
};
