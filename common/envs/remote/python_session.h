#pragma once

#include "common/base/files.h"
#include "common/envs/remote/session.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::envs {

// `name` is a value of env.python, which may be empty.
absl::StatusOr<Path> FindPython(const std::string& name);

// Starts a Python child for one batch of a Gymnasium environment. It has no port: the messages go
// over a socket pair, each after its length. What it prints goes to standard error. It ends, with
// all its own children, when the session or this process does.
absl::StatusOr<std::unique_ptr<Session>> StartPythonSession(const v1::EnvSpec& spec,
                                                            std::stop_token stop);

}  // namespace dreamweir::envs
