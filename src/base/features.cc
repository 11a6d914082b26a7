#include "src/base/features.h"

#include <iterator>
#include <set>

#include "absl/strings/str_join.h"
#include "src/base/status.h"

namespace isofeed {
namespace {

struct DTypeInfo {
  const char* name;
  size_t size;
};

DTypeInfo InfoOf(DType dtype) {
  constexpr DTypeInfo kInfo[] = {
      {"unspecified", 0}, {"bool", 1},   {"uint8", 1},   {"int8", 1},
      {"uint16", 2},      {"int16", 2},  {"uint32", 4},  {"int32", 4},
      {"uint64", 8},      {"int64", 8},  {"float16", 2}, {"bfloat16", 2},
      {"float32", 4},     {"float64", 8}};
  return kInfo[internal::IsValid(dtype) ? static_cast<size_t>(dtype) : 0];
}

}  // namespace

size_t SizeOf(DType dtype) { return InfoOf(dtype).size; }

std::string ToString(DType dtype) { return InfoOf(dtype).name; }

std::string ToString(const Schema& schema) {
  return absl::StrJoin(
      schema, ", ", [](std::string* out, const Feature& feature) {
        absl::StrAppend(out, feature.name, ": ", ToString(feature.dtype), "[",
                        absl::StrJoin(feature.shape, ","), "]");
      });
}

namespace internal {

size_t UnitBytes(const Feature& feature) {
  size_t bytes = SizeOf(feature.dtype);
  for (const int64_t extent : feature.shape) {
    if (extent != kVariable) bytes *= extent;
  }
  return bytes;
}

size_t ElementBytes(const Feature& feature) {
  size_t bytes = SizeOf(feature.dtype);
  for (size_t i = 1; i < feature.shape.size(); ++i) bytes *= feature.shape[i];
  return bytes;
}

absl::Status ValidateSchema(const Schema& schema) {
  std::set<std::string> names;
  for (const Feature& feature : schema) {
    const auto bad = [&](const char* why) {
      return Invalid("feature \"", ToString({feature}), "\" ", why);
    };
    if (feature.name.empty()) return bad("needs a name");
    if (!names.insert(feature.name).second)
      return bad("has the name of another; rename one");
    if (!IsValid(feature.dtype)) return bad("needs a dtype");
    size_t bytes = SizeOf(feature.dtype);
    for (size_t i = feature.is_variable() ? 1 : 0; i < feature.shape.size();
         ++i) {
      if (feature.shape[i] < 0)
        return bad("has a negative extent; only the first may be -1");
      if (__builtin_mul_overflow(bytes, feature.shape[i], &bytes) ||
          bytes > kMaxCellBytes) {
        return bad("is larger than the limit of 2 GiB a row");
      }
    }
    if (bytes == 0 && feature.is_variable())
      return bad("varies in length but has an extent of 0");
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> FindFeature(const Schema& schema,
                                   const std::string& name) {
  if (name.empty() && schema.size() == 1) return 0;
  for (size_t i = 0; i < schema.size(); ++i) {
    if (schema[i].name == name) return i;
  }
  return Invalid(name.empty()
                     ? "no feature was named"
                     : absl::StrCat("there is no feature \"", name, "\""),
                 "; name one of {", ToString(schema), "}");
}

absl::StatusOr<size_t> FindSequence(const Schema& schema,
                                    const std::string& name) {
  const auto varies = [](const Feature& feature) {
    return feature.is_variable();
  };
  if (name.empty() && std::count_if(schema.begin(), schema.end(), varies) == 1)
    return std::find_if(schema.begin(), schema.end(), varies) - schema.begin();
  return FindFeature(schema, name);
}

absl::StatusOr<std::vector<size_t>> FindFeatures(
    const Schema& schema, const std::vector<std::string>& names) {
  std::vector<size_t> features(names.empty() ? schema.size() : names.size());
  for (size_t i = 0; i < features.size(); ++i) {
    ISOFEED_ASSIGN_OR_RETURN(features[i],
                             names.empty() ? i : FindFeature(schema, names[i]));
  }
  return features;
}

Schema Subschema(const Schema& schema, const std::vector<size_t>& features) {
  Schema result;
  for (const size_t feature : features) result.push_back(schema[feature]);
  return result;
}

}  // namespace internal
}  // namespace isofeed
