// The values of the mappings that hold whatever the user writes, such as env.kwargs.
#pragma once

#include <google/protobuf/struct.pb.h>

#include <string>

namespace dreamweir::config {

// Reads an unquoted scalar as Python would take it. A Value has only doubles, so a number that one
// would change, such as 2.0 or 2^53 + 1, is kept as the mapping {"$number": TEXT}.
google::protobuf::Value ParseArgument(const std::string& text);

// Reads one for Kubernetes, which takes nearly everything as text: 3.10 and 0022 stay as they are.
google::protobuf::Value ParseVerbatim(const std::string& text);

// Returns JSON, which is also YAML, on one line, with sorted keys and the numbers as they were
// read.
std::string FormatFreeForm(const google::protobuf::Struct& mapping);

// Turns the numbers that are kept as text into plain ones, for a reader that knows only those.
void RoundNumbers(google::protobuf::Struct& mapping);
// Makes integers also of the doubles from 2^53 on, as smaller whole ones are anyway.
void MakeWholeNumbersIntegers(google::protobuf::Struct& mapping);

}  // namespace dreamweir::config
