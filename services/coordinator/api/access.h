#pragma once

#include <grpcpp/server_context.h>

#include <optional>
#include <string>

#include "common/rpc/credentials.h"
#include "services/coordinator/experiments/caller.h"
#include "services/coordinator/experiments/coordinator.h"

namespace dreamweir::coordinator {

// Decides what a call's token allows. Without credentials, every caller is an admin without a name.
// Its refusals are PermissionDenied. It is thread-safe.
class Access {
 public:
  // `users` is empty, or a file with a line NAME ROLE TOKEN for each named token. It is read at
  // each call, so a change needs no restart.
  Access(std::optional<rpc::Credentials> credentials, Path users)
      : credentials_(std::move(credentials)), users_(std::move(users)) {}

  // Returns InvalidArgument if the users' file cannot be used.
  absl::Status CheckUsers() const;

  std::optional<Caller> Identify(std::string_view token) const;

  // Returns the caller, if it is a user with at least the role `least`.
  absl::StatusOr<Caller> Require(const grpc::ServerContext& call, Caller::Role least) const;
  // Returns the caller, if it is an admin, or the experiment's owner and may still submit.
  absl::StatusOr<Caller> RequireOwner(const grpc::ServerContext& call, const std::string& id,
                                      Coordinator& coordinator) const;
  // Admits the experiment's own workers, and those that its owner or an admin has started by hand.
  absl::Status RequireMember(const grpc::ServerContext& call, const std::string& id,
                             Coordinator& coordinator) const;

 private:
  const std::optional<rpc::Credentials> credentials_;
  const Path users_;
};

}  // namespace dreamweir::coordinator
