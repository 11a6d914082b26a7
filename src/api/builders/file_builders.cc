#include <filesystem>
#include <utility>

#include "isofeed/pipeline/files.h"
#include "src/base/status.h"
#include "src/compile/description.h"
#include "src/compile/sequence_outputs.h"
#include "src/formats/opening/source.h"
#include "src/store/http/signed_urls.h"

namespace isofeed {

namespace {

// The fields that `files` and `tokens` share.
template <typename Options, typename Spec>
void DescribeFileInput(const Paths& paths, const Options& options, Spec& spec) {
  spec.set_name(options.name);
  for (const std::string& pattern :
       internal::http::HideSecretsOfPatterns(paths.patterns)) {
    spec.add_paths(pattern);
    if (pattern.starts_with('/') || internal::HasScheme(pattern) ||
        !spec.root().empty())
      continue;
    std::error_code ignored;
    spec.set_root(std::filesystem::current_path(ignored).string());
  }
  proto::FileIo io;
  io.set_access(static_cast<proto::FileIo::Access>(options.io.access));
  io.set_cache_dir(options.io.cache_dir);
  io.set_max_decompressed_bytes(options.io.max_decompressed_bytes);
  io.set_block_cache_bytes(options.io.block_cache_bytes);
  if (!options.io.prepared_dir.empty()) {
    std::error_code ignored;
    io.set_prepared_dir(internal::JoinPath(
        std::filesystem::current_path(ignored),
        internal::http::HideSecrets(options.io.prepared_dir)));
  }
  if (io.ByteSizeLong() > 0) *spec.mutable_io() = io;
}

}  // namespace

Dataset Files(const Paths& paths, const FilesOptions& options) {
  proto::Stage stage;
  proto::Files& spec = *stage.mutable_files();
  DescribeFileInput(paths, options, spec);
  spec.set_feature(options.feature);
  spec.set_format(static_cast<proto::Files::Format>(options.format));
  spec.set_raw(options.raw);
  spec.set_header_bytes(options.header_bytes);
  spec.mutable_classes()->Assign(options.classes.begin(),
                                 options.classes.end());
  spec.set_torchvision_order(options.torchvision_order);
  if (options.csv != CsvOptions()) {
    proto::Csv& csv = *spec.mutable_csv();
    csv.set_separator(options.csv.separator);
    csv.set_no_header(options.csv.no_header);
    csv.set_skip_lines(options.csv.skip_lines);
    csv.set_no_quotes(options.csv.no_quotes);
    csv.set_decimal_comma(options.csv.decimal_comma);
  }
  for (const FileFeature& feature : options.features) {
    proto::FileFeature& out = *spec.add_features();
    out.set_name(feature.name);
    if (feature.dtype.has_value())
      out.set_dtype(static_cast<proto::DType>(*feature.dtype));
    for (const int64_t extent : feature.shape) out.add_shape(extent);
    out.set_key(feature.key);
    if (feature.default_value.has_value())
      out.set_default_value(*feature.default_value);
    out.set_content(static_cast<proto::FileFeature::Content>(feature.content));
  }
  return internal::DatasetAccess::Start(std::move(stage));
}

absl::StatusOr<FileInfo> Inspect(const Paths& paths,
                                 const FilesOptions& options) {
  const auto context = std::make_shared<internal::OpenContext>(options);
  context->purpose = internal::Purpose::kInspect;
  ISOFEED_RETURN_IF_ERROR(
      internal::OpenFileSource(
          internal::http::HideSecretsOfPatterns(paths.patterns), /*root=*/"",
          context)
          .status());
  return std::move(context->found);
}

Dataset Tokens(const Paths& paths, const TokensOptions& options) {
  proto::Stage stage;
  proto::Tokens& spec = *stage.mutable_tokens();
  DescribeFileInput(paths, options, spec);
  spec.set_length(options.length);
  if (options.stride.has_value()) spec.set_stride(*options.stride);
  if (options.dtype.has_value())
    spec.set_dtype(static_cast<proto::DType>(*options.dtype));
  if (options.end_of_document.has_value())
    spec.set_end_of_document(*options.end_of_document);
  internal::DescribeSequenceOutputs(options, spec);
  return internal::DatasetAccess::Start(std::move(stage));
}

}  // namespace isofeed
