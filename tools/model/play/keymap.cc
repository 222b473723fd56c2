#include "tools/model/play/keymap.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "common/base/status.h"

namespace dreamweir::cli {
namespace {

constexpr std::string_view kLetters = "1234567890abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view kNamed[] = {"left", "right", "up", "down", "space", "shift", "control"};
constexpr std::string_view kNever = "-", kAlways = "none", kNot = "not-";

// A yes-or-no element of several has one word; a range has one for each end.
int64_t WordsOf(const ActionSpace& space, int64_t element) {
  if (space.continuous()) return 2;
  return space.choices[element] == 2 && !space.type.shape.empty() ? 1 : space.choices[element];
}

// How many keys the word names, if all are as it says; else -1.
int Match(std::string_view word, const std::set<std::string>& held) {
  if (word == kAlways) return 0;
  int keys = 0;
  for (std::string_view key : absl::StrSplit(word, '+')) {
    const bool wanted = !absl::ConsumePrefix(&key, kNot);
    if (held.contains(std::string(key)) != wanted) return -1;
    ++keys;
  }
  return keys;
}

absl::Status CheckWord(std::string_view word) {
  if (word == kAlways || word == kNever) return absl::OkStatus();
  for (std::string_view key : absl::StrSplit(word, '+')) {
    key = absl::StripPrefix(key, kNot);
    if ((key.size() == 1 && kLetters.find(key) != std::string::npos) ||
        std::ranges::count(kNamed, key) > 0)
      continue;
    return InvalidArgument("dream.keys has \"", key, "\", which is no digit, small letter, left, ",
                           "right, up, down, space, shift or control");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Keymap> Keymap::Parse(const std::string& words, const Spaces& spaces) {
  size_t needed = 0;
  for (const auto& [name, space] : spaces.actions) {
    for (int64_t i = 0; i < space.type.elements(); ++i) needed += WordsOf(space, i);
  }
  Keymap keymap;
  keymap.spaces_ = spaces;
  keymap.words_ = absl::StrSplit(words, ' ', absl::SkipWhitespace());
  for (size_t i = 0; words.empty() && i < needed; ++i)
    keymap.words_.emplace_back(i < kLetters.size() ? kLetters.substr(i, 1) : kNever);
  if (keymap.words_.size() != needed) {
    return InvalidArgument("dream.keys must have ", needed, " words, one for each action, not ",
                           keymap.words_.size());
  }
  for (const std::string& word : keymap.words_) DW_RETURN_IF_ERROR(CheckWord(word));
  return keymap;
}

Arrays Keymap::Press(const std::set<std::string>& held) const {
  Arrays actions;
  auto word = words_.begin();
  for (const auto& [name, space] : spaces_.actions) {
    Array& action = actions[column::Action(name)] = Array(space.type.Times(1));
    for (int64_t i = 0; i < space.type.elements(); ++i) {
      std::vector<int> matches(WordsOf(space, i));
      for (int& match : matches) match = Match(*word++, held);
      if (space.continuous()) {
        const float share = 0.5f + (matches[1] >= 0 ? 0.5f : 0) - (matches[0] >= 0 ? 0.5f : 0);
        action.values<float>()[i] = space.low[i] + share * (space.high[i] - space.low[i]);
      } else if (std::ssize(matches) < space.choices[i]) {
        action.values<int64_t>()[i] = matches[0] >= 0 ? 1 : 0;
      } else {
        action.values<int64_t>()[i] = std::ranges::max_element(matches) - matches.begin();
      }
    }
  }
  return actions;
}

}  // namespace dreamweir::cli
