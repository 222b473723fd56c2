// The one certificate and the one token with which all of an installation's processes talk.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>

namespace dreamweir::rpc {

// Names a directory with the files ca.crt and token, and for a server also tls.crt and tls.key.
inline constexpr char kCredentialsVariable[] = "DREAMWEIR_CREDENTIALS";
// What the certificate must be for. Workers have no lasting names of their own.
inline constexpr char kCertificateName[] = "dreamweir";

struct Credentials {
  bool can_serve() const { return !key.empty(); }

  std::string authority, token;
  std::string certificate, key;
};

// Those that the variable names; none if it is unset. Errors never show what the files hold.
absl::StatusOr<std::optional<Credentials>> ReadCredentials();

// From now on, this process and its children talk without them. No other thread may be running.
void DropCredentials();

}  // namespace dreamweir::rpc
