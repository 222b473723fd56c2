#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/files.h"

namespace dreamweir::storage {

inline constexpr std::string_view kScheme = "s3://";
inline bool IsUrl(std::string_view location) { return location.starts_with(kScheme); }

// Returns s3://BUCKET/KEY without a final slash, or InvalidArgument if `url` is not of that form.
absl::StatusOr<std::string> NormalizeUrl(std::string_view url);

// Reads and writes the objects under one s3://BUCKET/PREFIX. The endpoint and the credentials come
// from where AWS's own tools find them. An object appears whole or not at all. An outage is
// Unavailable, and a missing object NotFound. It is thread-safe, and copies share one client.
class ObjectFolder {
 public:
  // Makes no request.
  static absl::StatusOr<ObjectFolder> Open(std::string_view url);

  std::string url() const;
  ObjectFolder operator/(const std::string& name) const;

  // Returns the version of each object whose name starts with `prefix`, by name. A version is a
  // text that changes with the object's contents.
  absl::StatusOr<std::map<std::string, std::string>> List(const std::string& prefix = "") const;
  absl::StatusOr<std::vector<std::string>> ListFolders() const;

  // These return the object's version. Upload sends the file as it is at the start, even if it is
  // replaced or grows meanwhile. Download replaces `file` only with a whole object.
  absl::StatusOr<std::string> Upload(const Path& file, const std::string& name) const;
  absl::StatusOr<std::string> Download(const std::string& name, const Path& file) const;

  absl::StatusOr<std::string> Read(const std::string& name) const;
  absl::Status Write(const std::string& name, const std::string& contents) const;
  absl::Status Remove(const std::string& name) const;

  // Makes the client's current and later requests fail at once.
  void Cancel() const;

 private:
  struct Client;

  std::shared_ptr<Client> client_;
  std::string bucket_;
  std::string prefix_;  // It is empty, or ends with a slash.
};

}  // namespace dreamweir::storage
