// Reads and writes the values of free-form mappings, such as env.kwargs, which have no schema.
#pragma once

#include <google/protobuf/struct.pb.h>

#include <string>

namespace dreamweir::config {

// Reads an unquoted scalar as Python would take it. A Value has only doubles, so a number that one
// would change, such as 2.0 or 2^53 + 1, is kept as the mapping {"$number": TEXT}.
google::protobuf::Value ParseArgument(const std::string& text);

// Reads a scalar for Kubernetes, which takes nearly everything as text: 3.10 and 0022 stay strings.
google::protobuf::Value ParseVerbatim(const std::string& text);

// Returns `mapping` as one line of JSON, which is also YAML, with sorted keys and with the numbers
// as they were read.
std::string FormatFreeForm(const google::protobuf::Struct& mapping);
std::string FormatFreeForm(const google::protobuf::ListValue& list);

// Makes `value` a Python tuple, which is kept as {"$tuple": [...]}, and returns its empty elements.
google::protobuf::ListValue& MakeTuple(google::protobuf::Value& value);

// Converts the numbers that are kept as text to doubles, for a reader that knows only doubles.
void RoundNumbers(google::protobuf::Struct& mapping);
// Makes doubles of magnitude 2^53 or more format as integers, as smaller whole numbers already do.
void MakeWholeNumbersIntegers(google::protobuf::Struct& mapping);

}  // namespace dreamweir::config
