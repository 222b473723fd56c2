#include "common/storage/mirror.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <sys/stat.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/base/waiting.h"

namespace dreamweir::storage {
namespace {

// An object cannot be appended to, so a growing file is sent whole, at about this rate.
constexpr double kResentBytesPerSecond = 100 << 10;
constexpr absl::Duration kLongestDelay = absl::Minutes(5);

// This also refuses every object's name that would lead out of the directory.
bool IsMirrored(const std::string& name) {
  const std::vector<std::string_view> parts = absl::StrSplit(name, '/');
  return std::ranges::none_of(parts, [](std::string_view part) {
    return part.empty() || part.starts_with('.') || part.ends_with(".partial");
  });
}

std::optional<std::array<int64_t, 3>> StampOf(const Path& file) {
  struct stat status{};
  if (lstat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return {{absl::ToUnixNanos(absl::TimeFromTimespec(status.st_mtim)), status.st_size,
           static_cast<int64_t>(status.st_ino)}};
}

// Returns the folder that holds `url` and its name there, which is empty for a whole bucket.
absl::StatusOr<std::pair<ObjectFolder, std::string>> Locate(const std::string& url) {
  DW_ASSIGN_OR_RETURN(const std::string normal, NormalizeUrl(url));
  const size_t slash = normal.rfind('/');
  const bool is_bucket = slash < kScheme.size();
  DW_ASSIGN_OR_RETURN(ObjectFolder folder,
                      ObjectFolder::Open(is_bucket ? normal : normal.substr(0, slash)));
  return std::pair{std::move(folder), is_bucket ? "" : normal.substr(slash + 1)};
}

absl::StatusOr<bool> IsObject(const ObjectFolder& parent, const std::string& name) {
  DW_ASSIGN_OR_RETURN(const auto objects, parent.List(name));
  if (objects.contains(name) && !name.empty()) return true;
  const auto inner = objects.lower_bound(name.empty() ? "" : name + "/");
  if (inner != objects.end() && (name.empty() || inner->first.starts_with(name + "/")))
    return false;
  return absl::NotFoundError(absl::StrCat(parent.url(), "/", name, " does not exist"));
}

}  // namespace

bool Selection::Has(const std::string& name) const {
  const auto begins = [&](const std::string& prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(prefixes, begins) && std::ranges::none_of(excluded, begins);
}

Mirror::Mirror(Path directory, ObjectFolder folder, Rules rules)
    : directory_(std::move(directory)), folder_(std::move(folder)), rules_(std::move(rules)) {
  // Without a record, everything is transferred once more.
  CatchExceptions([&] {
    DW_ASSIGN_OR_RETURN(const std::string text, ReadFile(directory_ / kRecord));
    const nlohmann::json record = nlohmann::json::parse(text);
    if (record.at("url") != folder_.url()) return absl::OkStatus();
    claim_object_ = record.at("claim_object");
    claim_ = record.at("claim");
    for (const auto& [name, file] : record.at("files").items())
      transfers_[name] = {file.at("stamp"), file.at("version")};
    return absl::OkStatus();
  }).IgnoreError();
}

absl::Status Mirror::SaveRecord() const {
  nlohmann::json files = nlohmann::json::object();
  for (const auto& [name, transfer] : transfers_)
    files[name] = {{"stamp", transfer.stamp}, {"version", transfer.version}};
  const nlohmann::json record = {
      {"url", folder_.url()}, {"claim_object", claim_object_}, {"claim", claim_}, {"files", files}};
  return WriteFileAtomically(directory_ / kRecord,
                             record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

std::map<std::string, Mirror::Stamp> Mirror::Scan() const {
  std::map<std::string, Stamp> stamps;
  for (std::vector<Path> left = ListDirectory(directory_); !left.empty();) {
    const Path path = std::move(left.back());
    left.pop_back();
    const std::string name = path.lexically_relative(directory_);
    if (!IsMirrored(name) || !rules_.uploaded.Has(name)) continue;
    if (const std::optional<Stamp> stamp = StampOf(path)) {
      stamps[name] = *stamp;
    } else if (std::error_code ignored; !is_symlink(path, ignored)) {
      std::ranges::move(ListDirectory(path), std::back_inserter(left));
    }
  }
  return stamps;
}

absl::Status Mirror::DownloadOnce(const Selection& selection) {
  std::map<std::string, std::string> objects;
  for (const std::string& prefix : selection.prefixes) {
    DW_ASSIGN_OR_RETURN(auto more, folder_.List(prefix));
    objects.merge(more);
  }
  // While the claim is this directory's, an unknown version is its own upload, whose answer was
  // lost.
  const absl::Status claim = CheckClaim();
  if (!absl::IsAborted(claim)) DW_RETURN_IF_ERROR(claim);
  const bool is_writer = !claim_.empty() && claim.ok();
  for (const auto& [name, version] : objects) {
    if (!IsMirrored(name) || !selection.Has(name)) continue;
    const Path file = directory_ / name;
    const Transfer last = transfers_.contains(name) ? transfers_[name] : Transfer();
    if (Exists(file) && (last.version == version || (is_writer && StampOf(file) != last.stamp)))
      continue;
    DW_ASSIGN_OR_RETURN(const std::string got, folder_.Download(name, file));
    transfers_[name] = {StampOf(file).value_or(Stamp()), got};
  }
  std::erase_if(transfers_, [&](const auto& entry) {
    const auto& [name, transfer] = entry;
    if (!selection.Has(name) || objects.contains(name)) return false;
    if (StampOf(directory_ / name) == transfer.stamp) RemoveAll(directory_ / name).IgnoreError();
    return true;
  });
  return absl::OkStatus();
}

absl::Status Mirror::Download(const Selection& selection) {
  constexpr int kMostPasses = 10;
  absl::Status status = DownloadOnce(selection);
  // A live run deletes an old checkpoint once it has a new one, which the next listing shows.
  for (int pass = 1; absl::IsNotFound(status) && pass < kMostPasses; ++pass)
    status = DownloadOnce(selection);
  if (Exists(directory_)) status.Update(SaveRecord());
  return status;
}

absl::Status Mirror::Claim(const std::string& writer) {
  claim_object_ = ".writers/" + writer;
  claim_ = absl::StrCat(UniqueId());
  DW_RETURN_IF_ERROR(folder_.Write(claim_object_, claim_));
  DW_RETURN_IF_ERROR(MakeDirectories(directory_));
  return SaveRecord();
}

absl::Status Mirror::CheckClaim() const {
  if (claim_.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> holder = folder_.Read(claim_object_);
  if (holder.ok() ? *holder == claim_ : !absl::IsNotFound(holder.status())) return holder.status();
  return absl::AbortedError(
      absl::StrCat(folder_.url(),
                   holder.ok() ? " has been taken over by another process" : " has been deleted"));
}

absl::Status Mirror::Send(const std::multimap<Stamp, std::string>& changed,
                          const std::vector<std::string>& gone) {
  for (const auto& [stamp, name] : changed) {
    const absl::StatusOr<std::string> version = folder_.Upload(directory_ / name, name);
    // If it has made way for a newer file, then that must arrive before anything is deleted.
    if (!version.ok() && !Exists(directory_ / name)) return absl::NotFoundError(name + " is gone");
    DW_RETURN_IF_ERROR(version.status());
    transfers_[name] = {stamp, *version, SteadyNow()};
  }
  for (const std::string& name : gone) {
    // Without its record, the whole directory is being deleted.
    if (!Exists(directory_ / kRecord)) break;
    DW_RETURN_IF_ERROR(folder_.Remove(name));
    transfers_.erase(name);
  }
  return absl::OkStatus();
}

absl::Status Mirror::Upload(bool all) {
  // This comes before the scan, so that whatever has replaced one of these files is in it.
  std::vector<std::string> gone;
  for (const auto& [name, transfer] : transfers_) {
    if (!Exists(directory_ / name) && rules_.may_delete(name)) gone.push_back(name);
  }
  std::multimap<Stamp, std::string> changed;
  for (const auto& [name, stamp] : Scan()) {
    std::erase(gone, name);
    if (const auto last = transfers_.find(name); last != transfers_.end()) {
      const auto [time, size, inode] = last->second.stamp;
      const bool has_grown = stamp[2] == inode && stamp[1] > size;
      const absl::Duration delay =
          std::min(kLongestDelay, absl::Seconds(static_cast<double>(size) / kResentBytesPerSecond));
      if (stamp == last->second.stamp ||
          (has_grown && !all && SteadyNow() - last->second.time < delay))
        continue;
    }
    changed.emplace(stamp, name);
  }
  if (changed.empty() && gone.empty()) return absl::OkStatus();
  DW_RETURN_IF_ERROR(CheckClaim());
  absl::Status status = Send(changed, gone);
  if (Exists(directory_ / kRecord)) status.Update(SaveRecord());
  return status;
}

absl::StatusOr<Path> DownloadAny(const std::string& url, const Path& directory,
                                 const Selection& selection) {
  DW_ASSIGN_OR_RETURN(const auto place, Locate(url));
  const auto& [parent, name] = place;
  DW_ASSIGN_OR_RETURN(const bool is_object, IsObject(parent, name));
  DW_RETURN_IF_ERROR(
      is_object ? parent.Download(name, directory / name).status()
                : Mirror(directory, name.empty() ? parent : parent / name).Download(selection));
  return is_object ? directory / name : directory;
}

absl::Status CheckExists(const std::string& url) {
  DW_ASSIGN_OR_RETURN(const auto place, Locate(url));
  return IsObject(place.first, place.second).status();
}

}  // namespace dreamweir::storage
