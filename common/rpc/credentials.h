// Loads the TLS certificate and the bearer token that all processes of an installation share.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>

namespace dreamweir::rpc {

// This environment variable names a directory with the files ca.crt and token, and for a server
// also tls.crt and tls.key.
inline constexpr char kCredentialsVariable[] = "DREAMWEIR_CREDENTIALS";
// The certificate must be issued for this name, since workers have no stable host names.
inline constexpr char kCertificateName[] = "dreamweir";

struct Credentials {
  bool can_serve() const { return !key.empty(); }

  std::string authority, token;
  std::string certificate, key;
};

// Returns the credentials that kCredentialsVariable names, or nullopt if it is unset or empty.
// Errors are InvalidArgument, and never show the files' contents.
absl::StatusOr<std::optional<Credentials>> ReadCredentials();

// Unsets kCredentialsVariable, so that this process and its later children use no credentials. No
// other thread may be running.
void DropCredentials();

}  // namespace dreamweir::rpc
