#include "common/rpc/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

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

std::string Sign(std::string_view key, std::string_view text) {
  std::string digest(32, 0);
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return absl::BytesToHexString(digest);
}

std::string DigestOf(std::string_view token) { return Sign("digest", token); }

std::string WorkerToken(const Credentials& admin, std::string_view experiment) {
  const std::string claim = absl::StrCat("worker.", absl::BytesToHexString(experiment));
  return absl::StrCat(claim, ".", Sign(admin.token, claim));
}

absl::StatusOr<std::string> ReadWord(const Path& path) {
  DW_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, 0, kLargestFile));
  return std::string(absl::StripAsciiWhitespace(text));
}

absl::StatusOr<Credentials> Read(const Path& directory) {
  Credentials credentials;
  DW_ASSIGN_OR_RETURN(credentials.authority, ReadPem(directory / "ca.crt", "CERTIFICATE"));
  DW_ASSIGN_OR_RETURN(credentials.token, ReadWord(directory / "token"));
  if (!IsToken(credentials.token)) {
    return InvalidArgument((directory / "token").string(), " must be one word of at least ",
                           kShortestToken, " ASCII characters");
  }
  if (Exists(directory / "server_name")) {
    DW_ASSIGN_OR_RETURN(credentials.server_name, ReadWord(directory / "server_name"));
  }
  if (Exists(directory / "admin_digest")) {
    DW_ASSIGN_OR_RETURN(credentials.admin_digest, ReadWord(directory / "admin_digest"));
  }
  if (!Exists(directory / "tls.key")) return credentials;
  DW_ASSIGN_OR_RETURN(credentials.certificate, ReadPem(directory / "tls.crt", "CERTIFICATE"));
  DW_ASSIGN_OR_RETURN(credentials.key, ReadPem(directory / "tls.key", "PRIVATE KEY"));
  return credentials;
}

}  // namespace

bool IsToken(std::string_view text) {
  return text.size() >= kShortestToken && std::ranges::all_of(text, absl::ascii_isgraph);
}

bool IsSameToken(std::string_view one, std::string_view other) {
  return one.size() == other.size() && CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

bool Credentials::Accepts(std::string_view given) const {
  return IsSameToken(given, token) || IsSameToken(DigestOf(given), admin_digest);
}

std::map<std::string, std::string> WorkerCredentials(const Credentials& admin,
                                                     const std::string& experiment) {
  return {{"ca.crt", admin.authority},
          {"tls.crt", admin.certificate},
          {"tls.key", admin.key},
          {"token", WorkerToken(admin, experiment)},
          {"admin_digest", DigestOf(admin.token)}};
}

std::optional<std::string> ExperimentOfToken(const Credentials& admin, std::string_view token) {
  const std::vector<std::string_view> parts = absl::StrSplit(token, '.');
  std::string experiment;
  if (parts.size() != 3 || !absl::HexStringToBytes(parts[1], &experiment) ||
      !IsSameToken(token, WorkerToken(admin, experiment)))
    return std::nullopt;
  return experiment;
}

absl::StatusOr<std::optional<Credentials>> ReadCredentials() {
  const char* directory = std::getenv(kCredentialsVariable);  // NOLINT(concurrency-mt-unsafe)
  if (directory == nullptr || *directory == '\0') return std::nullopt;
  absl::StatusOr<Credentials> credentials = Read(directory);
  if (credentials.ok()) return *std::move(credentials);
  return InvalidArgument(kCredentialsVariable, ": ", credentials.status().message());
}

void DropCredentials() { unsetenv(kCredentialsVariable); }  // NOLINT(concurrency-mt-unsafe)

}  // namespace dreamweir::rpc
