#include "src/formats/opening/open.h"

#include <optional>
#include <utility>

#include "src/base/status.h"
#include "src/formats/common/record_file.h"
#include "src/formats/opening/source.h"

namespace isofeed::internal {

namespace {

std::optional<DType> OptionalDType(proto::DType dtype) {
  if (dtype == proto::DTYPE_UNSPECIFIED) return std::nullopt;
  return static_cast<DType>(dtype);
}

template <typename Spec>
std::shared_ptr<OpenContext> ContextOf(const Spec& spec, FilesOptions options,
                                       const Preparation& preparation) {
  const proto::FileIo& io = spec.io();
  options.io = {
      static_cast<FileIo::Access>(io.access()), std::string(io.cache_dir()),
      io.max_decompressed_bytes(),
      io.prepared_dir().empty() ? "" : JoinPath(spec.root(), io.prepared_dir()),
      io.block_cache_bytes()};
  auto context = std::make_shared<OpenContext>(std::move(options), preparation);
  Spec records = WithoutPlace(spec);
  records.clear_name();
  context->options_stamp = Stamp()
                               .With(Spec::descriptor()->name())
                               .With(records.SerializeAsString());
  return context;
}

template <typename Spec>
Paths PathsOf(const Spec& spec) {
  return std::vector<std::string>(spec.paths().begin(), spec.paths().end());
}

}  // namespace

absl::StatusOr<RecordSourcePtr> OpenFiles(const proto::Files& spec,
                                          const Preparation& preparation) {
  FilesOptions options = {
      .feature = spec.feature(),
      .format = static_cast<FileFormat>(spec.format()),
      .raw = spec.raw(),
      .header_bytes = spec.header_bytes(),
      .classes = {spec.classes().begin(), spec.classes().end()},
      .torchvision_order = spec.torchvision_order(),
      .csv = {spec.csv().separator(), spec.csv().no_header(),
              spec.csv().skip_lines(), spec.csv().no_quotes(),
              spec.csv().decimal_comma()}};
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
  return OpenFileSource(PathsOf(spec), spec.root(),
                        ContextOf(spec, options, preparation));
}

absl::StatusOr<RecordSourcePtr> OpenTokens(const proto::Tokens& spec,
                                           const Preparation& preparation) {
  // With labels, a window ends with the first token of the next. A length of 0
  // stays, to be refused.
  const bool overlaps =
      spec.has_labels() && spec.length() > 0 && spec.length() < kMaxRecordBytes;
  return OpenTokenSource(
      PathsOf(spec), spec.root(),
      {.length = spec.length() + (overlaps ? 1 : 0),
       .stride = spec.has_stride() ? spec.stride() : spec.length(),
       .dtype = OptionalDType(spec.dtype())},
      ContextOf(spec, {}, preparation));
}

}  // namespace isofeed::internal
