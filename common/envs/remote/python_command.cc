#include "common/envs/remote/python_command.h"

#include "common/base/process.h"
#include "common/envs/remote/python_session.h"

namespace dreamweir::envs {
namespace {

// The working directory leaves the path, so that no file of the user's stands in for a library.
constexpr char kProgram[] = R"(import os, sys
sys.path[:] = filter(None, sys.path)
os.environ.setdefault("DREAMWEIR_PROGRAMS", sys.argv.pop(1))
try:
    from dreamweir._commands import main
except ImportError:
    print(f"error: dreamweir {sys.argv[1]} needs the Python package: {sys.executable} -m pip "
          "install 'dreamweir-lite[results]'", file=sys.stderr)
    sys.exit(2)
main()
)";

}  // namespace

absl::StatusOr<std::vector<std::string>> PythonCommand(const std::vector<std::string>& arguments) {
  const absl::StatusOr<Path> python = FindPython("");
  if (!python.ok()) {
    return absl::NotFoundError("dreamweir " + arguments.at(0) +
                               " needs python3 on PATH, or an interpreter in DREAMWEIR_PYTHON");
  }
  std::vector<std::string> command = {*python, "-c", kProgram,
                                      SiblingProgram("dreamweir").parent_path()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

}  // namespace dreamweir::envs
