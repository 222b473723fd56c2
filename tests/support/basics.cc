#include "tests/support/basics.h"

#include "common/base/process.h"
#include "common/base/seeds.h"
#include "common/config/experiment.h"

namespace dreamweir::test {

Path SourceDirectory() { return weakly_canonical(SiblingProgram(DREAMWEIR_SOURCE_DIR)); }
Path ProgramDirectory() { return weakly_canonical(SiblingProgram("../bin")); }

v1::ExperimentSpec TinySpec(const std::vector<std::string>& overrides) {
  return Must(config::LoadExperiment(SourceDirectory() / "tests/data/tiny.yaml", overrides));
}

Array Numbers(const std::vector<int64_t>& values) {
  Array array({DType::kInt64, {std::ssize(values)}});
  std::ranges::copy(values, array.values<int64_t>().begin());
  return array;
}

}  // namespace dreamweir::test
