// Dense arrays for the code that does not link LibTorch.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dreamweir {

// Numbered as in array.proto. Flags are kUint8.
enum class DType { kUint8 = 1, kInt32, kInt64, kFloat16, kFloat32, kFloat64 };
inline constexpr DType kDTypes[] = {DType::kUint8,   DType::kInt32,   DType::kInt64,
                                    DType::kFloat16, DType::kFloat32, DType::kFloat64};

int64_t SizeOf(DType dtype);
// As safetensors spells it: U8, F32.
std::string_view NameOf(DType dtype);

using Shape = std::vector<int64_t>;

struct ArrayType {
  DType dtype = DType::kFloat32;
  Shape shape;

  int64_t elements() const;
  int64_t bytes() const { return elements() * SizeOf(dtype); }
  // With `count` of these along a new first axis.
  ArrayType Times(int64_t count) const;
  // Of one entry along the first axis.
  ArrayType Row() const;
  // F32[16,4]
  std::string ToString() const;
  // For a type from outside. InvalidArgument unless the shape is sane and takes `size` bytes.
  absl::Status CheckHolds(int64_t size) const;

  bool operator==(const ArrayType&) const = default;
};

class Array {
 public:
  Array() : Array(ArrayType{.shape = {0}}) {}
  // Zeros.
  explicit Array(ArrayType type) : type_(std::move(type)), bytes_(type_.bytes(), '\0') {}
  // For data from outside. Fails as CheckHolds does.
  static absl::StatusOr<Array> FromBytes(ArrayType type, std::string bytes);

  const ArrayType& type() const { return type_; }
  int64_t rows() const { return type_.shape.at(0); }
  std::string_view bytes() const { return bytes_; }
  std::string TakeBytes() && { return std::move(bytes_); }

  // All elements. T is the dtype's type, or char for the bytes.
  template <typename T>
  std::span<T> values() {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  template <typename T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  // The elements of one entry along the first axis.
  template <typename T>
  std::span<T> row(int64_t index) {
    return RowOf(values<T>(), index);
  }
  template <typename T>
  std::span<const T> row(int64_t index) const {
    return RowOf(values<T>(), index);
  }

 private:
  template <typename T>
  std::span<T> RowOf(std::span<T> all, int64_t index) const {
    const size_t width = all.size() / rows();
    return all.subspan(index * width, width);
  }

  ArrayType type_;
  std::string bytes_;
};

using Arrays = std::map<std::string, Array, std::less<>>;

// Any element as a number.
double ElementOf(const Array& array, int64_t index);
// The index of the first element that is NaN or infinite, if there is one.
std::optional<int64_t> FindNonFinite(const Array& array);

// Adds the entries of `rows` behind those of `target`, which is empty or has the same row type.
void AppendRows(const Array& rows, Array& target);

// `count` entries of each array, from `first` on.
Arrays SliceRows(const Arrays& arrays, int64_t first, int64_t count);

}  // namespace dreamweir
