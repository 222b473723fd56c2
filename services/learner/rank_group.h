#pragma once

namespace dreamweir::learner {

// Is the main() of `dreamweir-learner --ranks N ...`, which runs N ranks as its children, so that
// they share a container and see each other's GPUs. Their indices and metrics ports count up from
// those given. It ends when all of them have.
int RunRankGroup(int argc, char** argv);

}  // namespace dreamweir::learner
