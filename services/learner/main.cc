#include "common/dreams/registry.h"
#include "services/learner/rank.h"
#include "services/learner/rank_group.h"

int main(int argc, char** argv) {
  using dreamweir::Worker;
  if (argc > 1 && std::string_view(argv[1]) == "--ranks")
    return dreamweir::learner::RunRankGroup(argc, argv);
  return Worker::Main(argc, argv, dreamweir::v1::ROLE_LEARNER, [](Worker& worker) {
    return dreamweir::learner::RunRank(worker, dreamweir::dreams::TrainerMakerFor(worker.loop()));
  });
}
