#pragma once

#include <map>
#include <string>

#include "common/onnx/builder.h"

namespace dreamweir::onnx {

// Returns whether a trace should keep this operator, which LibTorch defines by others, as one call.
bool IsTranslatedWhole(const std::string& name);

// Adds the calls that the trace's `outputs` depend on, and returns the values of those. `inputs`
// must have each input that they depend on. Throws, naming it, for an operator without translation.
std::map<std::string, Value> Translate(const nn::Trace& trace,
                                       const std::map<std::string, Value>& inputs,
                                       const std::vector<std::string>& outputs, Builder& builder);

}  // namespace dreamweir::onnx
