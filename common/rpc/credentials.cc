#include "common/rpc/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <cstdlib>

#include "common/base/files.h"
#include "common/base/status.h"

namespace dreamweir::rpc {
namespace {

constexpr size_t kShortestToken = 16;
constexpr int64_t kLargestFile = 1 << 20;

absl::StatusOr<std::string> ReadPem(const Path& path, std::string_view kind) {
  DW_ASSIGN_OR_RETURN(std::string text, ReadFile(path, 0, kLargestFile));
  if (absl::StrContains(text, absl::StrCat(kind, "-----"))) return text;
  return InvalidArgument(path.string(), " holds no ", absl::AsciiStrToLower(kind), " in PEM");
}

absl::StatusOr<Credentials> Read(const Path& directory) {
  Credentials credentials;
  DW_ASSIGN_OR_RETURN(credentials.authority, ReadPem(directory / "ca.crt", "CERTIFICATE"));
  DW_ASSIGN_OR_RETURN(credentials.token, ReadFile(directory / "token", 0, kLargestFile));
  absl::StripAsciiWhitespace(&credentials.token);
  if (credentials.token.size() < kShortestToken ||
      !std::ranges::all_of(credentials.token, absl::ascii_isgraph)) {
    return InvalidArgument((directory / "token").string(), " must be one word of at least ",
                           kShortestToken, " ASCII characters");
  }
  if (!Exists(directory / "tls.key")) return credentials;
  DW_ASSIGN_OR_RETURN(credentials.certificate, ReadPem(directory / "tls.crt", "CERTIFICATE"));
  DW_ASSIGN_OR_RETURN(credentials.key, ReadPem(directory / "tls.key", "PRIVATE KEY"));
  return credentials;
}

}  // namespace

absl::StatusOr<std::optional<Credentials>> ReadCredentials() {
  const char* directory = std::getenv(kCredentialsVariable);  // NOLINT(concurrency-mt-unsafe)
  if (directory == nullptr || *directory == '\0') return std::nullopt;
  absl::StatusOr<Credentials> credentials = Read(directory);
  if (credentials.ok()) return *std::move(credentials);
  return InvalidArgument(kCredentialsVariable, ": ", credentials.status().message());
}

void DropCredentials() { unsetenv(kCredentialsVariable); }  // NOLINT(concurrency-mt-unsafe)

}  // namespace dreamweir::rpc
