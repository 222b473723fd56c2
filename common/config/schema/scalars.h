// Single values, from and to the text that people write.
#pragma once

#include <absl/status/status.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/schema/schema.h"

namespace dreamweir::config {

// Finite; takes 1e5 and 100_000.
std::optional<double> ParseNumber(std::string_view text);
// Takes true, yes and on, and their opposites, in any case.
std::optional<bool> ParseBool(std::string_view text);

// The shortest text that reads back as `number`.
std::string FormatNumber(double number);

// "a whole number", "true or false"
std::string_view DescribeType(const Field& field);

// Sets `field`, or adds to it if it is a list. False if `text` is not of its type.
bool SetScalar(Message& message, const Field& field, std::string_view text);

// The values of a numeric field: none, one, or those of its list.
std::vector<double> NumbersOf(const Message& message, const Field& field);

// The value of a field that is no section, as YAML on one line; "null" if it is unset.
std::string FormatValue(const Message& message, const Field& field);

}  // namespace dreamweir::config
