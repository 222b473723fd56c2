#include "common/envs/builtin/options.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/schema/free_form.h"

namespace dreamweir::envs {

int Options::Integer(const std::string& name, int fallback, int least, int most) {
  known_.push_back(name);
  const auto found = spec_.kwargs().fields().find(name);
  if (found == spec_.kwargs().fields().end()) return fallback;
  google::protobuf::Struct plain = spec_.kwargs();
  config::RoundNumbers(plain);
  const google::protobuf::Value& value = plain.fields().at(name);
  if (value.has_null_value()) return fallback;
  const double number = value.number_value();
  if (value.has_number_value() && number == std::floor(number) && number >= least &&
      number <= most) {
    return static_cast<int>(number);
  }
  status_.Update(InvalidArgument("env.kwargs.", name, " must be a whole number from ", least,
                                 " to ", most,
                                 value.has_number_value() ? absl::StrCat(", not ", number) : ""));
  return fallback;
}

absl::Status Options::status() const {
  for (const auto& [name, value] : spec_.kwargs().fields()) {
    if (std::ranges::find(known_, name) != known_.end()) continue;
    return InvalidArgument("env.kwargs.", name, " is not an option of ", spec_.id(), "; ",
                           Suggest(name, known_, "env.kwargs."));
  }
  return status_;
}

}  // namespace dreamweir::envs
