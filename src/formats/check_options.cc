#include "src/formats/check_options.h"

#include "src/base/features.h"
#include "src/base/status.h"

namespace isofeed::internal {

absl::Status CheckFileOptions(const FilesOptions& options) {
  if (options.format < FileFormat::kAuto ||
      options.format > FileFormat::kClassFolders)
    return Invalid("`format` is ", ToString(options.format),
                   ", which names no format; leave it out");
  if (options.io.access != FileIo::Access::kAuto &&
      options.io.access != FileIo::Access::kRead)
    return Invalid("`io.access` is ", static_cast<int>(options.io.access),
                   "; give AUTO or READ");
  if (!options.feature.empty() && !options.features.empty())
    return Invalid(
        "both `feature` and `features` are set; name each feature in "
        "`features`");
  for (const FileFeature& feature : options.features) {
    if (feature.name.empty())
      return Invalid("one of `features` has no `name`; give it one");
    if (!feature.dtype.has_value() && !feature.shape.empty())
      return Invalid("feature \"", feature.name,
                     "\" has a shape but no dtype; give both or neither");
    if (feature.content < FileFeature::Content::kValues ||
        feature.content > FileFeature::Content::kStepLengths) {
      return Invalid("feature \"", feature.name, "\" has the `content` ",
                     static_cast<int>(feature.content),
                     "; give VALUES, STRING_LENGTHS or STEP_LENGTHS");
    }
    if (feature.dtype.has_value())
      ISOFEED_RETURN_IF_ERROR(
          ValidateSchema({{feature.name, *feature.dtype, feature.shape}}));
  }
  return absl::OkStatus();
}

absl::Status CheckOptionsApply(const FilesOptions& options, FileFormat format) {
  using enum FileFormat;
  const auto unused = [&](const char* option,
                          const char* fix = "leave it out") {
    return Invalid(
        "`", option, "` does not apply to the format ", ToString(format),
        options.raw && format == kTfRecord ? " with `raw`" : "", "; ", fix);
  };
  if (options.raw && format != kTfRecord) return unused("raw");
  if (options.header_bytes != 0 && format != kFixedLength)
    return unused("header_bytes",
                  "leave it out, or set `format: FIXED_LENGTH`");
  if (!options.feature.empty() && (format == kNpz || format == kWebDataset))
    return unused("feature", "choose and name its features in `features`");
  const bool examples = format == kTfRecord && !options.raw;
  for (const FileFeature& feature : options.features) {
    if (format == kLines || format == kJsonl || format == kMegatron ||
        format == kClassFolders)
      return unused("features",
                    "name its feature with `feature`, or set `format`");
    if (feature.content != FileFeature::Content::kValues && !examples)
      return unused("content");
    if (feature.default_value.has_value() && !examples && format != kWebDataset)
      return unused("default_value");
    if (!feature.key.empty() && (format == kFixedLength || options.raw))
      return unused("key");
  }
  return absl::OkStatus();
}

}  // namespace isofeed::internal
