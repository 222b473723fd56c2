// The client. It does not link LibTorch, so that it starts in milliseconds.
#include "tools/cli/commands/commands.h"

int main(int argc, char** argv) {
  return dreamweir::cli::RunCommandLine(dreamweir::cli::ClientCommands(), argc, argv);
}
