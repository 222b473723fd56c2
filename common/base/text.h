// Words and numbers for people.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dreamweir {

// The candidate that `word` is most likely a slip for, or "" if none is near.
std::string NearestWord(std::string_view word, const std::vector<std::string>& candidates);

// "did you mean PREFIXx?" if a candidate is near, else "choose from x, y, z".
std::string Suggest(std::string_view word, const std::vector<std::string>& candidates,
                    std::string_view prefix = "");

// 12,345
std::string WithCommas(int64_t number);

// 42s, 3m05s, 2h10m
std::string FormatSeconds(double seconds);

// Exactly, in the largest binary unit that divides it: 2GiB, 1500KiB, 1001.
std::string FormatBytes(int64_t bytes);
// Roughly: 2.4GiB, 310MiB.
std::string RoundBytes(double bytes);

// Returns at most `most` bytes, 100 or more: the start of `text` and, since that is what matters of
// a traceback, mostly its end. It cuts between lines or words, and never within a character.
std::string Abridge(std::string_view text, size_t most);

}  // namespace dreamweir
