#pragma once

#include "common/base/files.h"
#include "common/envs/remote/session.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::envs {

// Returns the path of the interpreter that `name`, a value of env.python, refers to, or NotFound.
// An empty name means python3.
absl::StatusOr<Path> FindPython(const std::string& name);

// Starts a Python child process that hosts one batch of a Gymnasium environment. It opens no port:
// length-prefixed messages go over a socket pair. The child's output goes to standard error. The
// child and its descendants end when the session or this process does.
absl::StatusOr<std::unique_ptr<Session>> StartPythonSession(const v1::EnvSpec& spec,
                                                            std::stop_token stop);

}  // namespace dreamweir::envs
