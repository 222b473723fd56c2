#include "tests/reference/cases.h"

#include <cstdlib>

namespace dreamweir::test {

Path ReferenceFile(const std::string& name) {
  const char* directory = std::getenv("DREAMWEIR_REFERENCE_DIR");  // NOLINT(concurrency-mt-unsafe)
  const bool given = directory != nullptr && *directory != '\0';
  return (given ? Path(directory) : SourceDirectory() / "tests/data/reference") / name;
}

Json ReadReference(const std::string& stem) {
  return Json::parse(Must(ReadFile(ReferenceFile(stem + ".json"))));
}

Tensor ToTensor(const Json& json, torch::ScalarType type) {
  if (json.is_boolean()) return torch::scalar_tensor(json.get<bool>(), type);
  if (!json.is_array()) return torch::scalar_tensor(json.get<double>(), torch::kFloat64).to(type);
  std::vector<Tensor> parts;
  for (const Json& part : json) parts.push_back(ToTensor(part, type));
  return torch::stack(parts);
}

void Case::Expect(const std::string& what, const Tensor& got, const Json& values) const {
  EXPECT_TRUE(CloseEach(got, ToTensor(values), tolerance)) << what;
}

void ForEachCase(const std::string& stem, const std::function<bool(const Case&)>& wanted,
                 const std::function<void(const Case&)>& check, double float64_tolerance) {
  const Json file = ReadReference(stem);
  int count = 0;
  for (const Json& json : file.at("cases")) {
    Case one{json.at("name"), json.at("inputs"), json.at("expected"), torch::kFloat64,
             float64_tolerance};
    if (!wanted(one)) continue;
    ++count;
    SCOPED_TRACE(one.name);
    check(one);
    one.type = torch::kFloat32;
    one.tolerance = 1e-4;
    for (const auto path : AllPaths()) OnPath(path, [&] { check(one); });
  }
  EXPECT_GT(count, 0) << stem << " has no case for this test";
}

}  // namespace dreamweir::test
