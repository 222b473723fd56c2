#include "common/agents/rules.h"

#include <absl/strings/str_cat.h>

#include <stdexcept>

#include "common/dreams/diffusion/rules.h"

namespace dreamweir::config {

const AgentRules& RulesOfModel(std::string_view name) {
  if (name == "diffusion") return dreams::diffusion::Rules();
  if (name == "retrieval") return agents::retrieval::Rules();
  throw std::logic_error(absl::StrCat("dream.", name, " has no line in dreams/rules.cc"));
}

}  // namespace dreamweir::config
