#include "common/dreams/registry.h"
#include "services/learner/rank.h"

int main(int argc, char** argv) {
  using dreamweir::Worker;
  return Worker::Main(argc, argv, dreamweir::v1::ROLE_LEARNER, [](Worker& worker) {
    return dreamweir::learner::RunRank(worker, dreamweir::dreams::TrainerMakerFor(worker.loop()));
  });
}
