// Loads a process's TLS certificate and bearer token, and derives the workers' tokens.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace dreamweir::rpc {

// This environment variable names a directory with the files ca.crt and token, and for a server
// also tls.crt and tls.key.
inline constexpr char kCredentialsVariable[] = "DREAMWEIR_CREDENTIALS";
// The certificate must be issued for this name, since workers have no stable host names.
inline constexpr char kCertificateName[] = "dreamweir";

struct Credentials {
  bool can_serve() const { return !key.empty(); }
  // Returns whether a server with these credentials takes `given`: its own token, or the admin's.
  bool Accepts(std::string_view given) const;

  std::string authority, token;
  std::string certificate, key;
  std::string admin_digest;                    // Workers know the admin's token only by this.
  std::string server_name = kCertificateName;  // A client asks for the certificate of this name.
};

// Returns whether `text` can serve as a token: it is one word of at least 16 ASCII characters.
bool IsToken(std::string_view text);
// Compares in constant time, so that timing does not reveal how much of a token was right.
bool IsSameToken(std::string_view one, std::string_view other);

// Returns the files of a directory of credentials, by name, whose token is for the workers of one
// experiment. That token is signed with the admin's, so it need not be stored.
std::map<std::string, std::string> WorkerCredentials(const Credentials& admin,
                                                     const std::string& experiment);
// Returns the experiment whose workers have `token`, if it is such a token.
std::optional<std::string> ExperimentOfToken(const Credentials& admin, std::string_view token);

// Returns the credentials that kCredentialsVariable names, or nullopt if it is unset or empty.
// Errors are InvalidArgument, and never show the files' contents.
absl::StatusOr<std::optional<Credentials>> ReadCredentials();

// Unsets kCredentialsVariable, so that this process and its later children use no credentials. No
// other thread may be running.
void DropCredentials();

}  // namespace dreamweir::rpc
