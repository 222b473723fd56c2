#include "common/data/array.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <numeric>

#include "common/base/status.h"

namespace dreamweir {

int64_t SizeOf(DType dtype) {
  constexpr int64_t kSizes[] = {1, 4, 8, 2, 4, 8};
  return kSizes[static_cast<int>(dtype) - 1];
}

std::string_view NameOf(DType dtype) {
  constexpr std::string_view kNames[] = {"U8", "I32", "I64", "F16", "F32", "F64"};
  return kNames[static_cast<int>(dtype) - 1];
}

int64_t ArrayType::elements() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

ArrayType ArrayType::Times(int64_t count) const {
  ArrayType result = *this;
  result.shape.insert(result.shape.begin(), count);
  return result;
}

ArrayType ArrayType::Row() const { return {dtype, Shape(shape.begin() + 1, shape.end())}; }

std::string ArrayType::ToString() const {
  return absl::StrCat(NameOf(dtype), "[", absl::StrJoin(shape, ","), "]");
}

absl::StatusOr<Array> Array::FromBytes(ArrayType type, std::string bytes) {
  int64_t needed = SizeOf(type.dtype);
  for (const int64_t extent : type.shape) {
    if (extent < 0 || __builtin_mul_overflow(needed, extent, &needed)) {
      return InvalidArgument(type.ToString(), " is not a possible shape");
    }
  }
  if (needed != std::ssize(bytes)) {
    return InvalidArgument(type.ToString(), " needs ", needed, " bytes, not ", bytes.size());
  }
  Array array;
  array.type_ = std::move(type);
  array.bytes_ = std::move(bytes);
  return array;
}

Arrays StackRow(std::span<const Arrays> steps, int64_t row) {
  Arrays result;
  for (const auto& [name, first] : steps.front()) {
    Array& stacked = result[name] = Array(first.type().Row().Times(std::ssize(steps)));
    for (int64_t t = 0; t < std::ssize(steps); ++t) {
      std::ranges::copy(steps[t].at(name).row<char>(row), stacked.row<char>(t).begin());
    }
  }
  return result;
}

absl::StatusOr<Arrays> Concatenate(std::vector<Arrays> parts) {
  if (parts.size() == 1) return std::move(parts.front());
  Arrays result;
  for (const auto& [name, first] : parts.front()) {
    std::string bytes;
    bytes.reserve(first.bytes().size() * parts.size());
    int64_t rows = 0;
    for (const Arrays& part : parts) {
      const auto found = part.find(name);
      if (found == part.end() || found->second.type().Row() != first.type().Row()) {
        return InvalidArgument(name, " is not ", first.type().Row().ToString(), " in every part");
      }
      bytes += found->second.bytes();
      rows += found->second.rows();
    }
    DW_ASSIGN_OR_RETURN(result[name],
                        Array::FromBytes(first.type().Row().Times(rows), std::move(bytes)));
  }
  return result;
}

Arrays SliceRows(const Arrays& arrays, int64_t first, int64_t count) {
  Arrays result;
  for (const auto& [name, array] : arrays) {
    const std::span<char> slice =
        (result[name] = Array(array.type().Row().Times(count))).values<char>();
    std::copy_n(array.row<char>(first).begin(), slice.size(), slice.begin());
  }
  return result;
}

}  // namespace dreamweir
