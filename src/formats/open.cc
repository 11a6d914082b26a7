#include "src/formats/open.h"

#include <optional>
#include <utility>

#include "src/base/status.h"
#include "src/formats/source.h"

namespace isofeed::internal {

namespace {

std::optional<DType> OptionalDType(proto::DType dtype) {
  if (dtype == proto::DTYPE_UNSPECIFIED) return std::nullopt;
  return static_cast<DType>(dtype);
}

FileIo IoOptionsOf(const proto::FileIo& io) {
  return {static_cast<FileIo::Access>(io.access()), std::string(io.cache_dir()),
          io.max_decompressed_bytes()};
}

template <typename Spec>
Paths PathsOf(const Spec& spec) {
  return std::vector<std::string>(spec.paths().begin(), spec.paths().end());
}

}  // namespace

absl::StatusOr<std::shared_ptr<const RecordSource>> OpenFiles(
    const proto::Files& spec) {
  FilesOptions options = {.feature = spec.feature(),
                          .format = static_cast<FileFormat>(spec.format()),
                          .raw = spec.raw(),
                          .header_bytes = spec.header_bytes(),
                          .io = IoOptionsOf(spec.io())};
  for (const proto::FileFeature& feature : spec.features()) {
    options.features.push_back(
        {.name = feature.name(),
         .dtype = OptionalDType(feature.dtype()),
         .shape = {feature.shape().begin(), feature.shape().end()},
         .key = feature.key(),
         .default_value = feature.has_default_value()
                              ? std::optional(feature.default_value())
                              : std::nullopt,
         .content = static_cast<FileFeature::Content>(feature.content())});
  }
  ISOFEED_ASSIGN_OR_RETURN(OpenedFiles opened,
                           OpenFileSource(PathsOf(spec), spec.root(), options));
  return std::move(opened.source);
}

absl::StatusOr<std::shared_ptr<const RecordSource>> OpenTokens(
    const proto::Tokens& spec) {
  return OpenTokenSource(
      PathsOf(spec), spec.root(),
      {.length = spec.length(),
       .stride =
           spec.has_stride() ? std::optional(spec.stride()) : std::nullopt,
       .dtype = OptionalDType(spec.dtype()),
       .io = IoOptionsOf(spec.io())});
}

}  // namespace isofeed::internal
