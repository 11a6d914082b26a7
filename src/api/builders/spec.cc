#include "isofeed/pipeline/spec.h"

#include <filesystem>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/text_format.h"
#include "src/base/status.h"
#include "src/base/whole_file.h"
#include "src/compile/description.h"
#include "src/compile/limits.h"
#include "src/compile/walk_spec.h"
#include "src/load/memory_sources.h"
#include "src/replay/log_format.h"
#include "src/store/file_system.h"
#include "src/store/http/signed_urls.h"

namespace isofeed {

namespace internal {
namespace {

class FirstParseError final : public google::protobuf::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
#else
  void AddError(int line, int column, const std::string& message) override {
#endif
    if (text.empty())
      text = absl::StrCat(line + 1, ":", column + 1, ": ", message);
  }

  std::string text;
};

template <typename Source>
void HideSecretsOfSource(Source& source) {
  const std::vector<std::string> paths = http::HideSecretsOfPatterns(
      {source.paths().begin(), source.paths().end()});
  source.mutable_paths()->Assign(paths.begin(), paths.end());
  if (!source.io().prepared_dir().empty())
    source.mutable_io()->set_prepared_dir(
        http::HideSecrets(source.io().prepared_dir()));
}

absl::StatusOr<Dataset> ParseSpecText(absl::string_view text,
                                      const std::string& origin,
                                      const std::string& folder,
                                      const Bindings& bindings) {
  if (text.size() > kMaxSpecBytes)
    return Invalid(origin, ": it is larger than the limit of ",
                   kMaxSpecBytes >> 20, " MiB; name files by globs or ranges");
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  if (absl::StartsWith(text, "\xFF\xFE") || absl::StartsWith(text, "\xFE\xFF"))
    return Invalid(origin, ": it is UTF-16 text; save it as UTF-8");
  if (absl::StartsWith(text, kLogTitle))
    return Invalid(origin,
                   ": it is a log, not a spec; give a text file of stages");
  if (absl::StrContains(text, '\0'))
    return Invalid(origin,
                   ": it holds NUL bytes, so it is data or UTF-16 text, not a "
                   "spec; give a UTF-8 text file of stages");
  FirstParseError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  // Each level of inputs is three of messages. The compiler names the limit.
  parser.SetRecursionLimit(3 * kMaxNesting + 30);
  proto::Pipeline spec;
  // The parser ends a comment only at a line feed.
  if (!parser.ParseFromString(
          absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}}), &spec)) {
    const bool too_deep = absl::StrContains(error.text, "too deep");
    return Invalid(
        origin, ":", http::WithoutSecrets(error.text),
        too_deep ? absl::StrCat(" Inputs may be nested ", kMaxNesting, " deep.")
                 : " docs/stages.md lists the stages and their fields.");
  }
  WalkStages(*spec.mutable_stages(), [&](proto::Stage& stage) {
    if (std::string* root = MutableRoot(stage))
      *root =
          root->empty() ? folder : JoinPath(folder, http::HideSecrets(*root));
    if (stage.has_files()) HideSecretsOfSource(*stage.mutable_files());
    if (stage.has_tokens()) HideSecretsOfSource(*stage.mutable_tokens());
    if (stage.has_snapshot())
      stage.mutable_snapshot()->set_path(
          http::HideSecrets(stage.snapshot().path()));
    if (stage.has_filter() && !stage.filter().cache_file().empty())
      stage.mutable_filter()->set_cache_file(
          JoinPath(folder, stage.filter().cache_file()));
  });
  ISOFEED_ASSIGN_OR_RETURN(BoundCode code, Bind(bindings));
  return DatasetAccess::FromSpec(std::move(spec), std::move(code), origin);
}

}  // namespace

absl::StatusOr<BoundCode> Bind(const Bindings& bindings) {
  BoundCode code;
  for (const auto& [name, source] : bindings.sources) {
    ISOFEED_ASSIGN_OR_RETURN(code.sources[name], MakeUserSource(source));
  }
  for (const auto& [name, arrays] : bindings.arrays) {
    const absl::StatusOr<RecordSourcePtr> source = MakeArraySource(arrays);
    ISOFEED_RETURN_IF_ERROR(At(source.status(), "source \"", name, "\""));
    if (!code.sources.emplace(name, *source).second)
      return Invalid("both a source and arrays are bound to the name \"", name,
                     "\"; keep one");
  }
  for (const auto& [name, map] : bindings.maps)
    code.maps[name].one = std::make_shared<const MapFunction>(map);
  for (const auto& [name, map] : bindings.many_maps) {
    if (!code.maps
             .emplace(
                 name,
                 MapCode{.many = std::make_shared<const MapManyFunction>(map)})
             .second)
      return Invalid("both `maps` and `many_maps` bind the name \"", name,
                     "\"; keep one");
  }
  for (const auto& [name, predicate] : bindings.predicates)
    code.predicates[name] = std::make_shared<const Predicate>(predicate);
  return code;
}

}  // namespace internal

absl::StatusOr<Dataset> LoadSpec(const std::string& path,
                                 const Bindings& bindings) {
  // A spec names folders to write to, so it is not taken from a server.
  if (internal::HasScheme(path))
    return internal::Invalid(internal::http::WithoutSecrets(path),
                             ": a spec must be a local file; write one that "
                             "has the remote data in its `paths`");
  ISOFEED_ASSIGN_OR_RETURN(
      const std::string text,
      internal::ReadSmallFile(path, internal::kMaxSpecBytes));
  std::error_code ignored;
  return internal::ParseSpecText(
      text, path, std::filesystem::absolute(path, ignored).parent_path(),
      bindings);
}

absl::StatusOr<Dataset> ParseSpec(const std::string& text,
                                  const Bindings& bindings) {
  std::error_code ignored;
  return internal::ParseSpecText(
      text, "spec", std::filesystem::current_path(ignored), bindings);
}

std::string Dataset::ToSpec() const {
  std::string text;
  google::protobuf::TextFormat::Printer printer;
  printer.SetUseUtf8StringEscaping(true);
  printer.SetUseShortRepeatedPrimitives(true);
  // Only a stream can fail, and a string cannot.
  static_cast<void>(printer.PrintToString(description_->spec, &text));
  return text;
}

std::string Version() { return ISOFEED_VERSION; }

}  // namespace isofeed
