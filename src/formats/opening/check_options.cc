#include "src/formats/opening/check_options.h"

#include "src/base/features.h"
#include "src/base/status.h"

namespace isofeed::internal {

absl::Status CheckFileOptions(const FilesOptions& options) {
  if (options.format != FileFormat::kAuto &&
      FindFormat(options.format) == nullptr)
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
        feature.content > FileFeature::Content::kNumber) {
      return Invalid("feature \"", feature.name, "\" has the `content` ",
                     static_cast<int>(feature.content),
                     "; give VALUES, STRING_LENGTHS, STEP_LENGTHS or NUMBER");
    }
    if (feature.dtype.has_value())
      ISOFEED_RETURN_IF_ERROR(
          ValidateSchema({{feature.name, *feature.dtype, feature.shape}}));
  }
  return absl::OkStatus();
}

absl::Status CheckOptionsApply(const FilesOptions& options,
                               const Format& format) {
  const bool raw = options.raw && (format.options & kTakesRaw) != 0;
  // A raw payload has no keys inside.
  const unsigned heeded =
      format.options & ~(raw ? kTakesKey | kTakesDefault | kTakesContent : 0U);
  const auto check = [&](bool given, FormatOption option, const char* field,
                         const char* fix = "leave it out") {
    if (!given || (heeded & option) != 0) return absl::OkStatus();
    return Invalid("`", field, "` does not apply to the format ", format.name,
                   raw ? " with `raw`" : "", "; ", fix);
  };
  absl::Status status = check(options.raw, kTakesRaw, "raw");
  status.Update(check(options.header_bytes != 0, kTakesHeaderBytes,
                      "header_bytes",
                      "leave it out, or set `format: FIXED_LENGTH`"));
  status.Update(check(!options.classes.empty(), kTakesClasses, "classes"));
  status.Update(
      check(options.torchvision_order, kTakesClasses, "torchvision_order"));
  status.Update(check(options.csv != CsvOptions(), kTakesCsv, "csv",
                      "leave it out, or set `format: CSV`"));
  status.Update(check(!options.feature.empty(), kTakesFeature, "feature",
                      "choose and name its features in `features`"));
  status.Update(
      check(!options.features.empty(), kTakesFeatures, "features",
            format.id == FileFormat::kLines
                ? "to read columns or fields, set `format` to CSV, TSV or JSONL"
                : "name its feature with `feature`, or set `format`"));
  for (const FileFeature& feature : options.features) {
    const bool is_number = feature.content == FileFeature::Content::kNumber;
    if (is_number && format.id == FileFormat::kTfRecord) {
      status.Update(check(true, kTakesNumberText, "content: NUMBER"));
    } else if (!is_number || (heeded & kTakesNumberText) == 0) {
      status.Update(check(feature.content != FileFeature::Content::kValues,
                          kTakesContent, "content"));
    }
    status.Update(check(feature.default_value.has_value(), kTakesDefault,
                        "default_value"));
    status.Update(check(!feature.key.empty(), kTakesKey, "key"));
  }
  return status;
}

}  // namespace isofeed::internal
