#include "common/base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace dreamweir {
namespace {

// Returns the Levenshtein distance, ignoring case.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t change = absl::ascii_tolower(letter) == absl::ascii_tolower(b[j - 1]) ? 0 : 1;
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + change}));
    }
  }
  return row.back();
}

}  // namespace

std::string NearestWord(std::string_view word, const std::vector<std::string>& candidates) {
  std::string nearest;
  size_t least = std::max<size_t>(2, word.size() / 2) + 1;
  for (const std::string& candidate : candidates) {
    // The distance is at least the difference in length, so a very long word costs nothing.
    if (word.size() >= candidate.size() + least) continue;
    if (const size_t distance = EditDistance(word, candidate); distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string Suggest(std::string_view word, const std::vector<std::string>& candidates,
                    std::string_view prefix) {
  const std::string nearest = NearestWord(word, candidates);
  if (!nearest.empty()) return absl::StrCat("did you mean ", prefix, nearest, "?");
  if (candidates.empty()) return "there are none";
  return absl::StrCat("choose from ", absl::StrJoin(candidates, ", "));
}

std::string Abridge(std::string_view text, size_t most) {
  if (text.size() <= most) return std::string(text);
  constexpr std::string_view kGap = " [...] ";
  std::string_view head = text.substr(0, most / 4);
  std::string_view tail = text.substr(text.size() - (most - head.size() - kGap.size()));
  const auto within_character = [](char byte) { return (byte & 0xc0) == 0x80; };
  while (!head.empty() && within_character(text[head.size()])) head.remove_suffix(1);
  while (!tail.empty() && within_character(tail[0])) tail.remove_prefix(1);
  // A line's or else a word's edge is taken, if one lies in the half beside the gap.
  for (const char edge : {'\n', ' '}) {
    const size_t at = head.substr(head.size() / 2).rfind(edge);
    if (at == std::string_view::npos) continue;
    head = head.substr(0, head.size() / 2 + at);
    break;
  }
  for (const char edge : {'\n', ' '}) {
    const size_t at = tail.substr(0, tail.size() / 2).find(edge);
    if (at == std::string_view::npos) continue;
    tail.remove_prefix(at);
    break;
  }
  return absl::StrCat(head, kGap, tail);
}

std::string WithCommas(int64_t number) {
  std::string text = absl::StrCat(number);
  for (int64_t at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

std::string FormatSeconds(double seconds) {
  const int64_t whole = std::llround(std::min(seconds, 1e12));
  if (whole < 60) return absl::StrCat(whole, "s");
  if (whole < 3600) return absl::StrFormat("%dm%02ds", whole / 60, whole % 60);
  return absl::StrFormat("%dh%02dm", whole / 3600, whole / 60 % 60);
}

std::string RoundBytes(double bytes) {
  const double mebibytes = bytes / (1 << 20);
  return mebibytes < 1024 ? absl::StrFormat("%.0fMiB", mebibytes)
                          : absl::StrFormat("%.1fGiB", mebibytes / 1024);
}

std::string FormatBytes(int64_t bytes) {
  std::string_view unit;
  for (const std::string_view larger : {"KiB", "MiB", "GiB", "TiB"}) {
    if (bytes == 0 || bytes % 1024 != 0) break;
    bytes /= 1024;
    unit = larger;
  }
  return absl::StrCat(bytes, unit);
}

}  // namespace dreamweir
