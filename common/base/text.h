// Formats words and numbers for messages to users.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dreamweir {

// Returns the candidate that `word` most likely misspells, or "" if none is close.
std::string NearestWord(std::string_view word, const std::vector<std::string>& candidates);

// Returns "did you mean PREFIXx?" if a candidate x is close, and otherwise "choose from x, y, z".
std::string Suggest(std::string_view word, const std::vector<std::string>& candidates,
                    std::string_view prefix = "");

// Formats a number as in "12,345".
std::string WithCommas(int64_t number);

// Formats a duration as in "42s", "3m05s" or "2h10m".
std::string FormatSeconds(double seconds);

// Formats a size exactly, in the largest binary unit that divides it: "2GiB", "1500KiB", "1001".
std::string FormatBytes(int64_t bytes);
// Formats a size approximately, as in "2.4GiB" or "310MiB".
std::string RoundBytes(double bytes);

// Shortens `text` to at most `most` bytes (100 or more) by cutting out its middle. It keeps more of
// the end, which is what matters in a traceback. It cuts between lines or words where it can, and
// never within a UTF-8 character.
std::string Abridge(std::string_view text, size_t most);

}  // namespace dreamweir
