#include "common/config/yaml/yaml_text.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <utf8_validity.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>

#include <set>
#include <sstream>

#include "common/base/status.h"
#include "common/base/text.h"

namespace dreamweir::config {
namespace {

constexpr int kMostNodes = 100'000;
// A value counts once more for each so many bytes of its text.
constexpr int kBytesOfANode = 100;

// An alias can hold itself, or double the tree at each level.
bool WithinLimits(const YAML::Node& node, int depth, int& nodes) {
  nodes += 1 + static_cast<int>(node.Scalar().size() / kBytesOfANode);
  if (depth > kDeepest || nodes > kMostNodes) return false;
  for (const auto& item : node) {
    if (node.IsMap() && !WithinLimits(item.first, depth + 1, nodes)) return false;
    if (!WithinLimits(node.IsMap() ? item.second : YAML::Node(item), depth + 1, nodes))
      return false;
  }
  return true;
}

constexpr char kNoBreakSpace[] = "\u00a0";
constexpr char kRetypeSpace[] = "a no-break space; type a plain one in its place";

// Comments may be in any encoding. yaml-cpp would take a no-break space as part of a word.
absl::Status CheckScalars(const YAML::Node& node, const Source& source) {
  if (!utf8_range::IsStructurallyValid(node.Scalar()))
    return InvalidArgument(source.Place(node.Mark()), ": this text is not UTF-8; save it as that");
  const bool is_unquoted = node.IsScalar() && node.Tag() == "?";
  if (is_unquoted && absl::StrContains(node.Scalar(), kNoBreakSpace))
    return InvalidArgument(source.Place(node.Mark()), ": ", kRetypeSpace);
  for (const auto& item : node) {
    if (node.IsMap()) DW_RETURN_IF_ERROR(CheckScalars(item.first, source));
    DW_RETURN_IF_ERROR(CheckScalars(node.IsMap() ? item.second : YAML::Node(item), source));
  }
  return absl::OkStatus();
}

// Names what editors and web pages leave in a line, and yaml-cpp blames on something else.
std::string_view Flaw(std::string_view line, bool is_json) {
  const size_t indent = line.find_first_not_of(" \t\r");
  if (indent == std::string_view::npos || line[indent] == '#') return "";
  if (!is_json && line.find('\t') < indent) return "YAML is indented with spaces, not tabs";
  if (line.substr(indent).starts_with("```"))
    return "a Markdown fence is not YAML; delete this line";
  return line.find(kNoBreakSpace) < line.find_first_of("#\"'") ? kRetypeSpace : "";
}

// Blames the first flawed line of `text`, or else repeats what yaml-cpp said.
absl::Status ExplainSyntaxError(const YAML::Exception& error, std::string text,
                                const Source& source) {
  std::erase(text, '\0');  // What is left of UTF-16 shows its indentation.
  const size_t start = text.find_first_not_of(" \t\r\n\xef\xbb\xbf\xfe\xff");
  const bool is_json = start != std::string::npos && text[start] == '{';
  for (int number = 1; const std::string_view line : absl::StrSplit(text, '\n')) {
    const std::string_view flaw = Flaw(line, is_json);
    if (!flaw.empty()) return InvalidArgument(source.name, ":", number, ": ", flaw);
    ++number;
  }
  return InvalidArgument(source.Place(error.mark), ": not valid YAML: ", error.msg);
}

// At a comma outside brackets, yaml-cpp finds one empty document after another, without end.
class ProgressCheck final : public YAML::EventHandler {
 public:
  static void Run(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (ProgressCheck check; parser.HandleNextDocument(check);) {
    }
  }

 private:
  using Mark = const YAML::Mark&;
  using Text = const std::string&;

  void OnDocumentStart(Mark mark) override {
    if (std::exchange(position_, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "a stray comma or bracket");
  }
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
  void OnSequenceStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

  int position_ = -1;
};

}  // namespace

std::string Source::Place(const YAML::Mark& mark) const {
  return has_lines && !mark.is_null() ? absl::StrCat(name, ":", mark.line + 1) : name;
}

absl::StatusOr<YAML::Node> ParseYaml(const std::string& text, const Source& source) {
  const int64_t largest = source.is_stored ? kLargestStoredConfig : kLargestConfig;
  if (std::ssize(text) > largest)
    return InvalidArgument(source.name, " is larger than ", FormatBytes(largest));
  // Each value of stored settings follows one of these, and a tree of millions would take
  // gigabytes.
  if (std::ranges::count_if(text, [](char one) { return one == ',' || one == '\n'; }) >
      kLargestConfig)
    return InvalidArgument(source.name, " has more than ", WithCommas(kMostNodes), " values");
  // yaml-cpp reads UTF-16 and CRLF, but not lines that end in CR alone. In UTF-16, which has zero
  // bytes, that byte may be half of a letter.
  const std::string lines = absl::StrContains(text, '\0')
                                ? text
                                : absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  std::vector<YAML::Node> documents;
  try {
    ProgressCheck::Run(lines);
    documents = YAML::LoadAll(lines);
  } catch (const YAML::DeepRecursion&) {
    return InvalidArgument(source.name, " is more than ", kDeepest, " levels deep");
  } catch (const YAML::Exception& exception) {
    return ExplainSyntaxError(exception, lines, source);
  }
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.empty()) return YAML::Node(YAML::NodeType::Null);
  if (documents.size() > 1) {
    return InvalidArgument(source.Place(documents[1].Mark()),
                           ": a second YAML document; a file holds one experiment");
  }
  if (int nodes = source.is_stored ? -kMostNodes : 0; !WithinLimits(documents[0], 0, nodes)) {
    return InvalidArgument(source.name, " is more than ", kDeepest,
                           " levels deep or has more than ", WithCommas(kMostNodes),
                           " values or 10 MB, with its aliases expanded");
  }
  DW_RETURN_IF_ERROR(CheckScalars(documents[0], source));
  return documents[0];
}

absl::StatusOr<std::vector<std::pair<YAML::Node, YAML::Node>>> ItemsOf(const YAML::Node& mapping,
                                                                       const Source& source) {
  std::vector<std::pair<YAML::Node, YAML::Node>> items;
  std::vector<YAML::Node> merged;
  std::set<std::string> seen;
  for (const auto& item : mapping) {
    const std::string place = source.Place(item.first.Mark());
    if (!item.first.IsScalar()) return InvalidArgument(place, ": a key must be a plain word");
    if (!seen.insert(item.first.Scalar()).second) {
      return InvalidArgument(place, ": ", item.first.Scalar(), " is given twice");
    }
    if (item.first.Scalar() != "<<") {
      items.emplace_back(item.first, item.second);
    } else if (item.second.IsSequence()) {
      for (const YAML::Node& other : item.second) merged.push_back(other);
    } else {
      merged.push_back(item.second);
    }
  }
  for (const YAML::Node& other : merged) {
    if (!other.IsMap()) return InvalidArgument(source.Place(other.Mark()), ": << needs a mapping");
    DW_ASSIGN_OR_RETURN(const auto inherited, ItemsOf(other, source));
    for (const auto& item : inherited) {
      if (seen.insert(item.first.Scalar()).second) items.push_back(item);
    }
  }
  return items;
}

}  // namespace dreamweir::config
