// Helpers that Abseil lacks for absl::Status, which reports errors such as bad input or lost peers.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <exception>
#include <string_view>
#include <utility>

#define DW_RETURN_IF_ERROR(expression)                                      \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

#define DW_JOIN_TOKENS(a, b) a##b
#define DW_JOIN(a, b) DW_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define DW_ASSIGN_OR_RETURN(target, ...)                                            \
  auto DW_JOIN(result_, __LINE__) = (__VA_ARGS__);                                  \
  if (!DW_JOIN(result_, __LINE__).ok()) return DW_JOIN(result_, __LINE__).status(); \
  target = *std::move(DW_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace dreamweir {

template <typename... Pieces>
absl::Status InvalidArgument(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Returns `status` with "context: " before its message, or unchanged if it is OK.
inline absl::Status Annotate(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

template <typename T>
absl::StatusOr<T> Annotate(absl::StatusOr<T> result, std::string_view context) {
  if (result.ok()) return result;
  return Annotate(result.status(), context);
}

// Runs `function`, which returns a Status or StatusOr. A std::exception becomes an Internal error
// with the first line of its message.
template <typename Function>
auto CatchExceptions(Function function) -> decltype(function()) {
  try {
    return function();
  } catch (const std::exception& exception) {
    const std::string_view what = exception.what();
    return absl::InternalError(what.substr(0, what.find('\n')));  // LibTorch appends a backtrace.
  }
}

}  // namespace dreamweir
