#pragma once

#include <string>

namespace dreamweir::coordinator {

// Says whose token a call has.
struct Caller {
  // Each of the users' roles may do what those before it may.
  enum class Role { kWorker, kRead, kSubmit, kAdmin };

  bool is_admin() const { return role == Role::kAdmin; }

  std::string name;  // For a worker, this is its experiment's id.
  Role role = Role::kAdmin;
};

}  // namespace dreamweir::coordinator
