#include "common/replay/storage/segments.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>

#include "common/base/checksum.h"
#include "common/base/status.h"

namespace dreamweir::replay {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t kMagic = 0x50525744;  // DWRP
constexpr uint32_t kVersion = 1;
constexpr char kExtension[] = ".segment";

// A header begins each file, as (magic, version), and each record, as (size, checksum).
struct Header {
  static Header Of(uint32_t first, uint32_t second) {
    Header header{first, second};
    header.check = Checksum(header.bytes().substr(0, offsetof(Header, check)));
    return header;
  }
  // Returns nullopt unless `bytes` begin with a header whose checksum matches.
  static std::optional<Header> Read(std::string_view bytes) {
    if (bytes.size() < sizeof(Header)) return std::nullopt;
    Header header{};
    std::memcpy(&header, bytes.data(), sizeof(Header));
    if (header.check != Of(header.first, header.second).check) return std::nullopt;
    return header;
  }
  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof(Header)}; }

  uint32_t first, second, check;
};
constexpr int64_t kHeaderBytes = sizeof(Header);

std::optional<uint64_t> NumberOf(const Path& file, const std::string& name) {
  const std::string stem = file.stem();
  uint64_t number = 0;
  if (file.extension() != kExtension || !stem.starts_with(name + "-") ||
      !absl::SimpleAtoi(stem.substr(name.size() + 1), &number)) {
    return std::nullopt;
  }
  return number;
}

// Where the first sound record begins.
std::optional<int64_t> FindRecord(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); ++at) {
    const std::optional<Header> header = Header::Read(bytes.substr(at));
    if (header && Checksum(bytes.substr(at + kHeaderBytes, header->first)) == header->second)
      return at;
  }
  return std::nullopt;
}

// Returns where the file's last whole record ends.
absl::StatusOr<int64_t> ReadSegment(
    const Path& path, bool is_newest, SegmentLog::Damage& damage,
    absl::FunctionRef<absl::Status(std::string_view, SegmentLog::Place)> visit) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const int64_t end = file.tellg();
  if (!file.seekg(0)) return LastError("read", path);
  std::string bytes;
  const auto read = [&](int64_t size) {
    bytes.resize(size);
    return file.read(bytes.data(), size) ? absl::OkStatus() : LastError("read", path);
  };
  const auto lose = [&](int64_t offset, int64_t size, std::string_view what, bool is_torn = false) {
    if (damage.corrupt_file.empty() && !(is_torn && is_newest)) damage.corrupt_file = path;
    ++damage.places;
    damage.bytes += size;
    spdlog::warn("{}: passing over {} bytes at {}: {}", path.string(), size, offset, what);
  };

  int64_t offset = std::min(kHeaderBytes, end);
  DW_RETURN_IF_ERROR(read(offset));
  if (const auto header = Header::Read(bytes); !header || header->first != kMagic) {
    if (end > 0) lose(0, offset, "the header is damaged", end < kHeaderBytes);
  } else if (header->second > kVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat(path.string(), " has format version ", header->second,
                     ", and this Dreamweir reads up to ", kVersion, "; use a later one"));
  }
  while (offset < end) {
    DW_RETURN_IF_ERROR(read(std::min(kHeaderBytes, end - offset)));
    const std::optional<Header> header = Header::Read(bytes);
    if (!header) {
      file.seekg(offset);
      DW_RETURN_IF_ERROR(read(end - offset));
      if (const std::optional<int64_t> next = FindRecord(bytes)) {
        lose(offset, *next, "a record's header is corrupt");
        file.seekg(offset += *next);
        continue;
      }
    }
    if (!header || header->first > end - offset - kHeaderBytes) {
      const bool is_cut_short = header.has_value() || end - offset < kHeaderBytes;
      lose(offset, end - offset, "the tail is torn or corrupt", is_cut_short);
      break;
    }
    DW_RETURN_IF_ERROR(read(header->first));
    absl::Status status = Checksum(bytes) == header->second
                              ? visit(bytes, {path, offset + kHeaderBytes})
                              : absl::DataLossError("a record is corrupt");
    if (!status.ok() && !absl::IsDataLoss(status)) return status;
    if (!status.ok()) lose(offset, kHeaderBytes + header->first, status.message());
    offset += kHeaderBytes + header->first;
  }
  return offset;
}

}  // namespace

std::vector<Path> SegmentLog::Files() const {
  std::vector<Path> files = ListDirectory(directory_);
  std::erase_if(files, [&](const Path& file) { return !NumberOf(file, name_); });
  return files;
}

Path SegmentLog::NextPath() const {
  const std::vector<Path> files = Files();
  const uint64_t last = files.empty() ? 0 : NumberOf(files.back(), name_).value_or(0);
  return directory_ / absl::StrFormat("%s-%012d%s", name_, last + 1, kExtension);
}

absl::Status SegmentLog::Adopt(const SegmentLog& other) {
  for (const Path& file : other.Files()) {
    if (const Path target = NextPath(); std::rename(file.c_str(), target.c_str()) != 0)
      return LastError("move", file);
  }
  return absl::OkStatus();
}

absl::StatusOr<SegmentLog::Damage> SegmentLog::Load(Visitor visit) {
  Damage damage;
  const std::vector<Path> files = Files();
  for (const Path& path : files) {
    Segment segment{path};
    const auto visit_and_tag = [&](std::string_view record, Place /*place*/) -> absl::Status {
      DW_ASSIGN_OR_RETURN(segment.last_tag, visit(record));
      return absl::OkStatus();
    };
    const int64_t places = damage.places;
    DW_ASSIGN_OR_RETURN(segment.bytes,
                        ReadSegment(path, path == files.back(), damage, visit_and_tag));
    if (damage.places > places && truncate(path.c_str(), segment.bytes) != 0)
      return LastError("shorten", path);
    const absl::MutexLock lock(mutex_);
    segments_.push_back(std::move(segment));
  }
  return damage;
}

absl::StatusOr<SegmentLog::Damage> SegmentLog::Read(
    absl::FunctionRef<absl::Status(std::string_view record, Place)> visit) const {
  Damage damage;
  const std::vector<Path> files = Files();
  for (const Path& path : files) {
    // A file that is gone has been pruned by its running shard meanwhile.
    if (absl::Status status = ReadSegment(path, path == files.back(), damage, visit).status();
        !status.ok() && Exists(path))
      return status;
  }
  return damage;
}

absl::Status SegmentLog::StartSegment() {
  file_ = nullptr;
  const Path path = NextPath();
  DW_ASSIGN_OR_RETURN(Descriptor file, OpenForAppending(path));
  if (absl::Status status = WriteAll(file, path, {Header::Of(kMagic, kVersion).bytes()});
      !status.ok()) {
    unlink(path.c_str());
    return status;
  }
  file_ = std::make_shared<Descriptor>(std::move(file));
  segments_.push_back({path, kHeaderBytes});
  return absl::OkStatus();
}

absl::Status SegmentLog::Append(const absl::Cord& record, int64_t tag) {
  std::vector<std::string_view> pieces(1);
  uint32_t checksum = 0;
  for (const std::string_view piece : record.Chunks())
    checksum = Checksum(pieces.emplace_back(piece), checksum);
  const Header header = Header::Of(record.size(), checksum);
  pieces[0] = header.bytes();

  const absl::MutexLock lock(mutex_);
  if (file_ == nullptr || segments_.back().bytes >= segment_bytes_)
    DW_RETURN_IF_ERROR(StartSegment());
  Segment& segment = segments_.back();
  if (absl::Status status = WriteAll(*file_, segment.path, std::move(pieces)); !status.ok()) {
    // Nothing may follow half a record.
    if (ftruncate(file_->number(), segment.bytes) != 0) file_ = nullptr;
    return status;
  }
  segment.bytes += kHeaderBytes + header.first;
  segment.last_tag = std::max(segment.last_tag, tag);
  if (unsynced_.empty() || unsynced_.back() != file_) unsynced_.push_back(file_);
  return absl::OkStatus();
}

absl::Status SegmentLog::Sync() {
  std::vector<std::shared_ptr<Descriptor>> files;
  {
    const absl::MutexLock lock(mutex_);
    files.swap(unsynced_);
  }
  for (const auto& file : files) {
    if (fdatasync(file->number()) != 0) return LastError("write to", directory_);
    // The rows are in memory already, and the cache would count against a container's limit.
    posix_fadvise(file->number(), 0, 0, POSIX_FADV_DONTNEED);
  }
  return files.empty() ? absl::OkStatus() : SyncDirectory(directory_);
}

int64_t SegmentLog::Prune(int64_t tag, int64_t most_bytes) {
  std::vector<Path> doomed;
  absl::ReleasableMutexLock lock(mutex_);
  int64_t bytes = 0;
  for (const Segment& segment : segments_) bytes += segment.bytes;
  for (; segments_.size() > 1 && (segments_[0].last_tag < tag || bytes > most_bytes);
       segments_.pop_front()) {
    bytes -= segments_[0].bytes;
    lowest_tag_ = std::max(lowest_tag_, segments_[0].last_tag);
    doomed.push_back(segments_[0].path);
  }
  const int64_t lowest_tag = lowest_tag_;
  lock.Release();
  for (const Path& path : doomed) {
    if (unlink(path.c_str()) != 0) spdlog::warn("{}", LastError("remove", path).message());
  }
  return lowest_tag;
}

}  // namespace dreamweir::replay
