// Each of the project's own readers, as a function of bytes. None may crash, hang or throw.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace dreamweir::test {

// By name. Each says whether it accepted them.
const std::map<std::string, bool (*)(std::string_view)>& Readers();

}  // namespace dreamweir::test
