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

// The values match DataType in array.proto. Booleans are stored as kUint8.
enum class DType { kUint8 = 1, kInt32, kInt64, kFloat16, kFloat32, kFloat64 };
inline constexpr DType kDTypes[] = {DType::kUint8,   DType::kInt32,   DType::kInt64,
                                    DType::kFloat16, DType::kFloat32, DType::kFloat64};

int64_t SizeOf(DType dtype);
// Returns the safetensors name of `dtype`, such as "U8" or "F32".
std::string_view NameOf(DType dtype);

using Shape = std::vector<int64_t>;

struct ArrayType {
  DType dtype = DType::kFloat32;
  Shape shape;

  int64_t elements() const;
  int64_t bytes() const { return elements() * SizeOf(dtype); }
  // Returns this type with a new first axis of length `count`.
  ArrayType Times(int64_t count) const;
  // Returns this type without its first axis.
  ArrayType Row() const;
  // Formats the type as in "F32[16,4]".
  std::string ToString() const;
  // Validates an untrusted type. Returns InvalidArgument if an extent is negative, the size
  // overflows, or the type does not take exactly `size` bytes.
  absl::Status CheckHolds(int64_t size) const;

  bool operator==(const ArrayType&) const = default;
};

// Owns a dense, row-major array. A copy duplicates the data.
class Array {
 public:
  Array() : Array(ArrayType{.shape = {0}}) {}
  // Creates an array of zeros.
  explicit Array(ArrayType type) : type_(std::move(type)), bytes_(type_.bytes(), '\0') {}
  // Creates an array from untrusted data. Fails as ArrayType::CheckHolds() does.
  static absl::StatusOr<Array> FromBytes(ArrayType type, std::string bytes);

  const ArrayType& type() const { return type_; }
  int64_t rows() const { return type_.shape.at(0); }
  std::string_view bytes() const { return bytes_; }
  std::string TakeBytes() && { return std::move(bytes_); }

  // Returns a view of all elements. T must match the dtype, or be char for the raw bytes.
  template <typename T>
  std::span<T> values() {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  template <typename T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  // Returns a view of the elements at `index` along the first axis.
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

// Returns the element at the flat `index` as a double, whatever the dtype.
double ElementOf(const Array& array, int64_t index);
// Returns the flat index of the first NaN or infinite element, or nullopt if there is none.
std::optional<int64_t> FindNonFinite(const Array& array);

// Appends `rows` to `target` along the first axis. `target` must be empty or have the same row
// type.
void AppendRows(const Array& rows, Array& target);
// Does that for each of `rows`, and the array of the same name in `targets`, which it may add.
void AppendRows(const Arrays& rows, Arrays& targets);

// Returns a copy of rows [first, first + count) of each array.
Arrays SliceRows(const Arrays& arrays, int64_t first, int64_t count);

}  // namespace dreamweir
