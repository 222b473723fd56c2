// The readers' limits, and the inputs of tests/data/fuzz: sound ones, and what fuzzing has found.
#include "tests/fuzz/readers.h"

#include <absl/strings/str_replace.h>

#include "common/config/experiment.h"
#include "common/config/yaml/writer.h"
#include "common/formats/npy.h"
#include "common/formats/safetensors.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

constexpr char kClean[] = R"(env: {id: CartPole-v1}
agent:
  ppo: {normalize_advantages: true}
replay:
  capacity: 2147483648
  prefill: 100000
actors: {count: 2, threads: 2}
learners: {count: 2, threads: 2}
init_from: /čaj času/café
)";

absl::StatusOr<std::string> Resolved(const std::string& text) {
  DW_ASSIGN_OR_RETURN(const auto spec, config::ParseExperiment(text, "x.yaml"));
  return config::ToYaml(spec);
}

std::string With(std::string_view clean, std::string_view other) {
  return absl::StrReplaceAll(kClean, {{clean, other}});
}

std::string Utf16(const std::string& text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit :
       u"\ufeff" + Path(std::u8string(text.begin(), text.end())).u16string()) {
    const auto low = static_cast<char>(unit), high = static_cast<char>(unit >> 8);
    bytes += big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

TEST(ReadersTest, AConfigMeansTheSameHoweverItWasSaved) {
  const std::string windows = With("\n", "\r\n");
  for (const std::string& text :
       {"\xef\xbb\xbf" + windows, Utf16(windows, false), Utf16(kClean, true), With("\n", "\r"),
        config::ToJson(Must(config::ParseExperiment(kClean, ""))),
        With("{count: 2, threads: 2}\nlearners: {count: 2, threads: 2}",
             "&two {count: 2, threads: 2}\nlearners: {<<: *two}"),
        With("100000", "1e5"), With("100000", "100_000"), With("2147483648", "2Gi"),
        With("2147483648", "2GiB"), With("true", "True"), With("true", "yes")}) {
    EXPECT_EQ(Resolved(text), Resolved(kClean)) << text;
  }
  EXPECT_EQ(Must(Resolved(With("2147483648", "2 GB"))), Must(Resolved(With("2147483648", "2e9"))));
}

TEST(ReadersTest, AFlawInAConfigIsNamedWithItsLine) {
  EXPECT_THAT(Resolved("{\"seed\": 1}\n,\n"), IsRefused("x.yaml:2: not valid YAML: a stray comma"));
  EXPECT_THAT(Resolved("# caf\xe9\ninit_from: caf\xe9\n"),
              IsRefused("x.yaml:2: this text is not UTF-8"));
  const std::string tabs = With("  prefill", "\tprefill");
  EXPECT_THAT(Resolved(tabs), IsRefused("x.yaml:6: YAML is indented with spaces"));
  EXPECT_THAT(Resolved(Utf16(absl::StrReplaceAll(tabs, {{"\n", "\r\n"}}), false)),
              IsRefused("x.yaml:6: YAML is indented"));
  EXPECT_THAT(Resolved(Utf16(With("  prefill", "\u00a0\u00a0prefill"), true)),
              IsRefused("x.yaml:6: a no-break space"));
  EXPECT_THAT(Resolved(With("prefill", "capacity")),
              IsRefused("x.yaml:6: capacity is given twice"));
  EXPECT_THAT(Resolved(With("prefill: 100000", "ratio: 0,5")), IsRefused("x.yaml:6: replay.ratio"));
  EXPECT_THAT(Resolved(With("prefill: 100000", "ratio: 0,5")), IsRefused("comma"));
  EXPECT_THAT(Resolved(With("count: 2, threads: 2}\ninit", "publish_every_seconds: 0,5}\ninit")),
              IsRefused("comma"));
  EXPECT_THAT(Resolved("# nothing\n"), IsRefused("x.yaml is empty"));
}

TEST(ReadersTest, WhatWouldTakeEndlessMemoryIsRefused) {
  EXPECT_THAT(Resolved(std::string(2 << 20, '#')), IsRefused("larger than 1MiB"));
  EXPECT_THAT(Resolved("env: " + std::string(40, '[') + std::string(40, ']')),
              IsRefused("32 levels"));
  EXPECT_FALSE(Resolved("env: " + std::string(100'000, '[')).ok());
  for (const auto& [first, doublings] :
       {std::pair{std::string("x"), 25}, {std::string(500'000, 'x'), 8}}) {
    std::string text = "a0: &a0 " + first + "\n";
    for (int i = 1; i <= doublings; ++i)
      absl::StrAppend(&text, "a", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
    EXPECT_THAT(Resolved(text), IsRefused("aliases expanded"));
  }

  const std::string file = EncodeSafetensors({{"a", Numbers({1})}, {"b", Numbers({2})}}, {});
  const auto damaged = [](const std::string& words) {
    return FailsWith(absl::StatusCode::kDataLoss, words);
  };
  const std::string overlapping = absl::StrReplaceAll(file, {{"[8,16]", "[0, 8]"}});
  EXPECT_THAT(DecodeSafetensors(overlapping.substr(0, file.size() - 8)).status(),
              damaged("overlap"));
  EXPECT_THAT(
      DecodeSafetensors(std::string("\0\0\0\2\0\0\0\0", 8) + std::string(40 << 20, ' ')).status(),
      damaged("header claims"));
  EXPECT_THAT(
      DecodeSafetensors(std::string("\0\0\0\1\0\0\0\0", 8) + std::string(16 << 20, '[')).status(),
      damaged("more than 1000000 values"));
  const std::string huge =
      absl::StrReplaceAll(EncodeNpy(Numbers({1})), {{"(1,)", "(9999999999999,)"}});
  EXPECT_FALSE(DecodeNpy(huge).ok());
}

TEST(ReadersTest, AnUnsignedNumberKeepsItsValueOrIsRefused) {
  std::string file =
      absl::StrReplaceAll(EncodeNpy(Array(ArrayType{DType::kInt64, {1}})), {{"<i8", "<u8"}});
  file.back() = '\x7f';
  const Array largest = Must(DecodeNpy(file));
  EXPECT_EQ(largest.values<int64_t>()[0], int64_t{0x7f} << 56);
  file.back() = '\x80';
  EXPECT_THAT(DecodeNpy(file).status(), IsRefused("9223372036854775808"));
}

TEST(ReadersTest, TheKeptInputsHarmNothing) {
  for (const auto& [name, read] : Readers()) {
    const Path directory = SourceDirectory() / "tests/data/fuzz" / name;
    EXPECT_TRUE(read(Must(ReadFile(directory / "sound")))) << name;
    for (const Path& path : ListDirectory(directory))
      EXPECT_NO_THROW(read(Must(ReadFile(path)))) << path;
  }
}

}  // namespace
}  // namespace dreamweir::test
