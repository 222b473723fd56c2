// Converts single values from and to the text that users write.
#pragma once

#include <absl/status/status.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/schema/schema.h"

namespace dreamweir::config {

// Parses a finite number, such as 1e5 or 100_000. Returns nothing for any other text.
std::optional<double> ParseNumber(std::string_view text);
// Parses true, yes, on, false, no or off, in any case. Returns nothing for any other text.
std::optional<bool> ParseBool(std::string_view text);

// Returns the shortest text that reads back as `number`.
std::string FormatNumber(double number);

// Returns the field's type in words, such as "a whole number" or "true or false".
std::string_view DescribeType(const Field& field);

// Sets `field`, or appends to it if it is a list. Returns false if `text` is not of its type.
bool SetScalar(Message& message, const Field& field, std::string_view text);

// Returns the value of a numeric field, or those of its list. The result is empty if the field is
// unset or not numeric.
std::vector<double> NumbersOf(const Message& message, const Field& field);

// Returns a field's value as one line of YAML, or "null" if it is unset. It must not be a section.
std::string FormatValue(const Message& message, const Field& field);

}  // namespace dreamweir::config
