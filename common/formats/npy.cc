#include "common/formats/npy.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <sys/resource.h>
#include <zip.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory>
#include <utility>

#include "common/base/memory.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace dreamweir {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::string_view kCodes[] = {"u1", "i4", "i8", "f2", "f4", "f8"};  // As kDTypes.
constexpr size_t kLongestHeader = 10'000;
constexpr uint64_t kLargestArchive = uint64_t{8} << 30;

// What follows 'key': in the header, which is a Python dictionary.
std::string_view ValueOf(std::string_view header, std::string_view key) {
  const size_t at = header.find(absl::StrCat("'", key, "':"));
  if (at == std::string_view::npos) return "";
  return absl::StripLeadingAsciiWhitespace(header.substr(at + key.size() + 3));
}

absl::StatusOr<Shape> ParseShape(std::string_view text) {
  if (!absl::ConsumePrefix(&text, "(")) return InvalidArgument("its header has no shape");
  Shape shape;
  for (const std::string_view side :
       absl::StrSplit(text.substr(0, text.find(')')), ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(side, &shape.emplace_back()))
      return InvalidArgument("its shape is malformed");
  }
  return shape;
}

template <typename From, typename To>
absl::StatusOr<Array> Widen(DType dtype, Shape shape, std::string_view data) {
  std::string bytes(data.size() / sizeof(From) * sizeof(To), '\0');
  for (size_t i = 0; i < data.size() / sizeof(From); ++i) {
    From value;
    std::memcpy(&value, &data[i * sizeof(From)], sizeof(From));
    if (!std::in_range<To>(value))
      return InvalidArgument("it holds ", value, ", which is too large for a signed integer");
    const auto wide = static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse)
    std::memcpy(&bytes[i * sizeof(To)], &wide, sizeof(To));
  }
  return Array::FromBytes({dtype, std::move(shape)}, std::move(bytes));
}

absl::StatusOr<Array> ReadElements(std::string_view code, Shape shape, std::string data) {
  if (code == "i1") return Widen<int8_t, int32_t>(DType::kInt32, shape, data);
  if (code == "i2") return Widen<int16_t, int32_t>(DType::kInt32, shape, data);
  if (code == "u2") return Widen<uint16_t, int32_t>(DType::kInt32, shape, data);
  if (code == "u4") return Widen<uint32_t, int64_t>(DType::kInt64, shape, data);
  if (code == "u8") return Widen<uint64_t, int64_t>(DType::kInt64, shape, data);
  const auto* found = std::ranges::find(kCodes, code == "b1" ? "u1" : code);
  if (found == std::end(kCodes))
    return InvalidArgument("its type is ", code, ", which is no real number");
  return Array::FromBytes({kDTypes[found - kCodes], std::move(shape)}, std::move(data));
}

// Converts an array from Fortran order, in which the first index runs fastest.
Array ToRowMajor(const Array& columns) {
  const ArrayType& type = columns.type();
  const int64_t size = SizeOf(type.dtype);
  Array rows(type);
  for (int64_t from = 0; from < type.elements(); ++from) {
    int64_t to = 0;
    for (int64_t rest = from; const int64_t side : type.shape)
      to = to * side + std::exchange(rest, rest / side) % side;
    std::memcpy(&rows.values<char>()[to * size], &columns.bytes()[from * size], size);
  }
  return rows;
}

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

absl::StatusOr<Archive> OpenArchive(const Path& path, int flags) {
  int code = 0;
  Archive archive(zip_open(path.c_str(), flags, &code), zip_discard);
  if (archive != nullptr) return archive;
  if (code == ZIP_ER_NOZIP) return InvalidArgument("it is no .npz file, or it is cut short");
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const absl::Cleanup finish = [&] { zip_error_fini(&error); };
  return InvalidArgument(zip_error_strerror(&error));
}

// Returns the most bytes that an archive may unpack to. The limit leaves room for the one or two
// copies that are made of an episode as it is read.
uint64_t LargestArchive() {
  uint64_t memory = FindMemoryLimit().bytes;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit cap{}; getrlimit(resource, &cap) == 0)
      memory = std::min<uint64_t>(memory, cap.rlim_cur);
  }
  return std::min(kLargestArchive, memory / 4);
}

// Lists the members, if all of them together may be unpacked.
absl::StatusOr<std::vector<zip_stat_t>> ListMembers(zip_t* archive) {
  static const uint64_t kLargest = LargestArchive();
  std::vector<zip_stat_t> members(zip_get_num_entries(archive, 0));
  double bytes = 0;
  for (size_t index = 0; index < members.size(); ++index) {
    if (zip_stat_index(archive, index, 0, &members[index]) != 0)
      return InvalidArgument(zip_strerror(archive));
    bytes += static_cast<double>(members[index].size);
  }
  if (bytes <= static_cast<double>(kLargest)) return members;
  return InvalidArgument("it unpacks to ", RoundBytes(bytes), ", and the limit is ",
                         RoundBytes(static_cast<double>(kLargest)),
                         ": 8GiB, or a quarter of the memory");
}

// Whoever unpacks the archive must not get a file outside their directory.
absl::Status CheckMemberName(std::string_view name) {
  const std::vector<std::string_view> parts = absl::StrSplit(name, absl::ByAnyChar("/\\"));
  if (!parts[0].empty() && std::ranges::count(parts, "..") == 0) return absl::OkStatus();
  return InvalidArgument("an array cannot be named ", name, ", which leads out of a directory");
}

absl::StatusOr<Array> ReadMember(zip_t* archive, const zip_stat_t& member) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive, member.index, 0), zip_fclose);
  if (file == nullptr) return InvalidArgument(zip_strerror(archive));
  // In pieces, so that a false size takes no memory. The checksum is checked at the end.
  std::string bytes;
  for (std::string piece(1 << 16, '\0'); bytes.size() <= member.size;) {
    const int64_t count = zip_fread(file.get(), piece.data(), piece.size());
    if (count < 0) return InvalidArgument("it is damaged: ", zip_file_strerror(file.get()));
    if (count == 0) return DecodeNpy(std::move(bytes));
    bytes.append(piece, 0, count);
  }
  return InvalidArgument("it is larger than the archive says");
}

}  // namespace

std::string EncodeNpy(const Array& array) {
  const ArrayType& type = array.type();
  std::string header = absl::StrCat(
      "{'descr': '", type.dtype == DType::kUint8 ? "|" : "<",
      kCodes[static_cast<int>(type.dtype) - 1], "', 'fortran_order': False, 'shape': (",
      absl::StrJoin(type.shape, ", "), type.shape.size() == 1 ? "," : "", "), }");
  header.append(63 - (header.size() + 10) % 64, ' ') += '\n';
  const char front[] = {1, 0, static_cast<char>(header.size()),
                        static_cast<char>(header.size() >> 8)};
  return absl::StrCat(kMagic, std::string_view(front, 4), header, array.bytes());
}

absl::StatusOr<Array> DecodeNpy(std::string bytes) {
  if (bytes.size() < 12 || !bytes.starts_with(kMagic))
    return InvalidArgument("it is no .npy array");
  const size_t length_bytes = bytes[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], length_bytes);
  if (length > std::min(kLongestHeader, bytes.size() - 8 - length_bytes))
    return InvalidArgument("its header is cut short, or too long");
  const std::string header = bytes.substr(8 + length_bytes, length);
  bytes.erase(0, 8 + length_bytes + length);

  std::string_view type = ValueOf(header, "descr");
  if (!absl::ConsumePrefix(&type, "'") || type.size() < 3)
    return InvalidArgument("it is no plain array");
  if (type[1] == 'O') return InvalidArgument("it holds pickled objects, which could run code");
  if (type[0] == '>') return InvalidArgument("it is big-endian");
  DW_ASSIGN_OR_RETURN(Shape shape, ParseShape(ValueOf(header, "shape")));
  DW_ASSIGN_OR_RETURN(Array array, ReadElements(type.substr(1, type.find('\'', 1) - 1),
                                                std::move(shape), std::move(bytes)));
  return ValueOf(header, "fortran_order").starts_with("True") ? ToRowMajor(array)
                                                              : std::move(array);
}

absl::Status WriteNpz(const Path& path, const Arrays& arrays) {
  for (const auto& [name, array] : arrays) DW_RETURN_IF_ERROR(CheckMemberName(name));
  std::deque<std::string> members;  // Which libzip reads when it closes.
  DW_ASSIGN_OR_RETURN(Archive archive,
                      Annotate(OpenArchive(path, ZIP_CREATE | ZIP_TRUNCATE), path.string()));
  const auto failure = [&] {
    return absl::InternalError(
        absl::StrCat("cannot write ", path.string(), ": ", zip_strerror(archive.get())));
  };
  for (const auto& [name, array] : arrays) {
    const std::string& bytes = members.emplace_back(EncodeNpy(array));
    zip_source_t* source = zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0);
    const int64_t index =
        zip_file_add(archive.get(), (name + ".npy").c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) zip_source_free(source);
    if (index < 0 || zip_set_file_compression(archive.get(), index, ZIP_CM_DEFLATE, 3) != 0)
      return failure();
  }
  if (zip_close(archive.get()) != 0) return failure();
  std::ignore = archive.release();  // Closing has freed it.
  return absl::OkStatus();
}

absl::StatusOr<Arrays> ReadNpz(const Path& path) {
  DW_ASSIGN_OR_RETURN(const Archive archive,
                      Annotate(OpenArchive(path, ZIP_RDONLY), path.string()));
  Arrays arrays;
  DW_ASSIGN_OR_RETURN(const auto members, Annotate(ListMembers(archive.get()), path.string()));
  for (const zip_stat_t& member : members) {
    const std::string name(absl::StripSuffix(member.name, ".npy"));
    DW_ASSIGN_OR_RETURN(arrays[name], Annotate(ReadMember(archive.get(), member),
                                               absl::StrCat(path.string(), ": ", name)));
  }
  return arrays;
}

}  // namespace dreamweir
