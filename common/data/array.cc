#include "common/data/array.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <bit>
#include <cmath>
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

absl::Status ArrayType::CheckHolds(int64_t size) const {
  int64_t needed = SizeOf(dtype);
  int64_t span = needed;  // Without the empty axes, which would hide an overflow in a row's size.
  for (const int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(span, std::max<int64_t>(extent, 1), &span)) {
      return InvalidArgument(ToString(), " is not a possible shape");
    }
    needed *= extent;
  }
  if (needed == size) return absl::OkStatus();
  return InvalidArgument(ToString(), " needs ", needed, " bytes, not ", size);
}

absl::StatusOr<Array> Array::FromBytes(ArrayType type, std::string bytes) {
  DW_RETURN_IF_ERROR(type.CheckHolds(std::ssize(bytes)));
  Array array;
  array.type_ = std::move(type);
  array.bytes_ = std::move(bytes);
  return array;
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

double ElementOf(const Array& array, int64_t index) {
  switch (array.type().dtype) {
    case DType::kUint8:
      return array.values<uint8_t>()[index];
    case DType::kInt32:
      return array.values<int32_t>()[index];
    case DType::kInt64:
      return static_cast<double>(array.values<int64_t>()[index]);
    case DType::kFloat16:
      return static_cast<double>(array.values<_Float16>()[index]);
    case DType::kFloat32:
      return array.values<float>()[index];
    case DType::kFloat64:
      break;
  }
  return array.values<double>()[index];
}

std::optional<int64_t> FindNonFinite(const Array& array) {
  if (array.type().dtype == DType::kFloat32) {
    // The usual case, in a loop that vectorizes.
    uint32_t largest = 0;
    for (const float value : array.values<float>())
      largest = std::max(largest, std::bit_cast<uint32_t>(value) << 1);
    if (largest < 0xff000000) return std::nullopt;
  }
  const int64_t count = array.type().dtype < DType::kFloat16 ? 0 : array.type().elements();
  for (int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(ElementOf(array, i))) return i;
  }
  return std::nullopt;
}

void AppendRows(const Array& rows, Array& target) {
  const ArrayType type = rows.type().Row().Times(target.rows() + rows.rows());
  std::string bytes = std::move(target).TakeBytes();
  bytes += rows.bytes();
  target = Array::FromBytes(type, std::move(bytes)).value();
}

void AppendRows(const Arrays& rows, Arrays& targets) {
  for (const auto& [name, column] : rows) AppendRows(column, targets[name]);
}

}  // namespace dreamweir
