#include "services/coordinator/api/access.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <spdlog/spdlog.h>

#include <map>

#include "common/rpc/transport.h"

namespace dreamweir::coordinator {
namespace {

constexpr char kAdmin[] = "admin";
constexpr int64_t kLargestUsersFile = 1 << 20;

bool IsUserName(std::string_view word) {
  return std::ranges::all_of(word, [](char letter) {
    return absl::ascii_isalnum(letter) ||
           std::string_view("._-@+").find(letter) != std::string_view::npos;
  });
}

// Returns the callers by their tokens. An error never shows a part of the file.
absl::StatusOr<std::map<std::string, Caller>> ReadUsers(const Path& file) {
  static const std::map<std::string, Caller::Role> kRoles = {{"read", Caller::Role::kRead},
                                                             {"submit", Caller::Role::kSubmit},
                                                             {"admin", Caller::Role::kAdmin}};
  std::map<std::string, Caller> users;
  if (file.empty()) return users;
  DW_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, 0, kLargestUsersFile + 1));
  if (std::ssize(text) > kLargestUsersFile)
    return InvalidArgument(file.string(), " is larger than 1MiB");
  int number = 0;
  for (const std::string_view line :
       absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), '\n')) {
    const std::string place = absl::StrCat(file.string(), ":", ++number, ": ");
    const std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty() || words[0].starts_with('#')) continue;
    if (words.size() < 3 || (words.size() > 3 && !words[3].starts_with('#')))
      return InvalidArgument(place, "a line must be NAME ROLE TOKEN, in UTF-8");
    if (!IsUserName(words[0]) || words[0] == kAdmin)
      return InvalidArgument(place, "a name has letters, digits and ._-@+, and is not admin");
    const auto role = kRoles.find(absl::AsciiStrToLower(words[1]));
    if (role == kRoles.end()) return InvalidArgument(place, "a role is read, submit or admin");
    if (!rpc::IsToken(words[2]))
      return InvalidArgument(place, "a token has at least 16 ASCII characters");
    if (!users.emplace(words[2], Caller{words[0], role->second}).second)
      return InvalidArgument(place, "an earlier line has the same token");
  }
  return users;
}

}  // namespace

absl::Status Access::CheckUsers() const {
  if (users_.empty()) return absl::OkStatus();
  if (!credentials_) return InvalidArgument("--users needs ", rpc::kCredentialsVariable);
  DW_ASSIGN_OR_RETURN(const auto users, Annotate(ReadUsers(users_), "--users"));
  if (!users.contains(credentials_->token)) return absl::OkStatus();
  return InvalidArgument("--users: ", users.at(credentials_->token).name,
                         " has the coordinator's own token, which is an admin's");
}

std::optional<Caller> Access::Identify(std::string_view token) const {
  if (!credentials_) return Caller();
  if (rpc::IsSameToken(token, credentials_->token)) return Caller{kAdmin};
  if (const std::optional<std::string> id = rpc::ExperimentOfToken(*credentials_, token))
    return Caller{*id, Caller::Role::kWorker};
  const auto users = ReadUsers(users_);
  if (!users.ok()) {
    spdlog::error("no named token is accepted: {}", users.status().message());
    return std::nullopt;
  }
  for (const auto& [own, caller] : *users) {
    if (rpc::IsSameToken(token, own)) return caller;
  }
  return std::nullopt;
}

absl::StatusOr<Caller> Access::Require(const grpc::ServerContext& call, Caller::Role least) const {
  const std::optional<Caller> caller = Identify(rpc::TokenOf(call));
  if (!caller) return absl::PermissionDeniedError("the token has been withdrawn");
  if (caller->role >= least) return *caller;
  return absl::PermissionDeniedError(
      caller->role == Caller::Role::kWorker
          ? absl::StrCat("this token is only for the workers of ", caller->name)
          : absl::StrCat(caller->name, " has the role read, and this needs the role submit"));
}

absl::StatusOr<Caller> Access::RequireOwner(const grpc::ServerContext& call, const std::string& id,
                                            Coordinator& coordinator) const {
  DW_ASSIGN_OR_RETURN(Caller caller, Require(call, Caller::Role::kSubmit));
  if (caller.is_admin()) return caller;
  DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus status, coordinator.Status(id));
  if (status.owner() == caller.name) return caller;
  return absl::PermissionDeniedError(absl::StrCat(id, " belongs to ",
                                                  status.owner().empty() ? kAdmin : status.owner(),
                                                  "; only its owner or an admin may change it"));
}

absl::Status Access::RequireMember(const grpc::ServerContext& call, const std::string& id,
                                   Coordinator& coordinator) const {
  const std::optional<Caller> caller = Identify(rpc::TokenOf(call));
  if (caller && caller->role == Caller::Role::kWorker && caller->name == id)
    return absl::OkStatus();
  return RequireOwner(call, id, coordinator).status();
}

}  // namespace dreamweir::coordinator
