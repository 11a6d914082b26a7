#include "src/formats/mds/mds.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "src/base/features.h"
#include "src/formats/common/spelled_number.h"
#include "src/formats/mds/mds_index.h"
#include "src/formats/mds/mds_shard.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

// A count is named "ENCODING\nCOLUMN", and is of the samples that have it.
absl::StatusOr<FileCounts> CountMdsSamples(const FilePtr& file,
                                           OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const MdsSamples samples,
                           MdsSamples::Open(file, context));
  FileCounts counts = {samples.header().samples};
  for (const MdsHeader::Column& column : samples.header().columns)
    counts.named[column.encoding + "\n" + column.name] = counts.records;
  context.progress().Advance(file->size());
  return counts;
}

// Chooses the features of a source from the columns of all its shards.
class MdsLayoutChooser {
 public:
  MdsLayoutChooser(const CountedFiles& files, MdsSamples first)
      : first_(std::move(first)) {
    for (const SourcePart& part : files.parts) samples_ += part.records;
    for (const auto& [label, count] : files.named) {
      const size_t end = label.find('\n');
      Column& column = columns_[label.substr(end + 1)];
      column.encodings.push_back(label.substr(0, end));
      column.samples += count;
    }
  }

  // All the columns that can be read as they are. It warns of the others.
  absl::StatusOr<std::vector<FileFeature>> AllFeatures(
      OpenContext& context) const {
    std::vector<FileFeature> features;
    for (const auto& [name, column] : columns_) {
      const absl::StatusOr<MdsEncoding> encoding =
          EncodingOf(name, /*may_be_missing=*/false);
      if (!encoding.ok()) {
        WarnOfSource(context, absl::StrCat(first_.file()->name(),
                                           ": left out a column: ",
                                           encoding.status().message()));
        continue;
      }
      ISOFEED_ASSIGN_OR_RETURN(const Stored stored, StoredOf(name, *encoding));
      features.push_back({name, stored.feature.dtype, stored.feature.shape});
      if (stored.flattened && !columns_.contains(name + ".shape"))
        features.push_back({name + ".shape", DType::kInt64, {kVariable}});
    }
    return features;
  }

  absl::StatusOr<MdsFeature> Choose(const FileFeature& wanted) const {
    constexpr std::string_view kShape = ".shape";
    std::string name = KeyOf(wanted);
    const bool is_shape = !columns_.contains(name) && name.ends_with(kShape);
    if (is_shape) name.resize(name.size() - kShape.size());
    const bool may_be_missing =
        wanted.default_value.has_value() ||
        (!wanted.shape.empty() && wanted.shape[0] == kVariable);
    ISOFEED_ASSIGN_OR_RETURN(MdsEncoding encoding,
                             EncodingOf(name, may_be_missing));
    const bool is_array = IsArray(encoding);
    if (wanted.content == FileFeature::Content::kNumber) {
      if (is_array)
        return Invalid("the column ", QuoteBytes(name),
                       " is not text; leave out `content`");
      encoding = {Kind::kNumberInText, encoding.dtype.value_or(DType::kInt64)};
    }
    if (is_shape && !is_array)
      return Invalid("the column ", QuoteBytes(name),
                     " is no array, so it has no shape; leave out \".shape\"");

    Stored stored = {{"", DType::kInt64, {kVariable}}};
    if (!is_shape && !wanted.dtype.has_value()) {
      ISOFEED_ASSIGN_OR_RETURN(stored, StoredOf(name, encoding));
    }
    ISOFEED_ASSIGN_OR_RETURN(const Feature feature,
                             DeclaredFeature(wanted, stored.feature));
    if (is_shape || encoding.kind == Kind::kNumberInText) {
      ISOFEED_RETURN_IF_ERROR(CheckTakesSpelledNumbers(feature));
    } else if (const DType dtype = encoding.dtype.value_or(feature.dtype);
               dtype != feature.dtype) {
      return Invalid("feature \"", ToString({feature}), "\" is stored as ",
                     ToString(dtype),
                     "; give that dtype or none, and add a cast stage");
    }
    ISOFEED_ASSIGN_OR_RETURN(CellRule rule,
                             CellRule::Create(feature, wanted.default_value));
    return MdsFeature{std::move(rule), name, encoding, is_shape};
  }

 private:
  using Kind = MdsEncoding::Kind;
  struct Column {
    std::vector<std::string> encodings;
    uint64_t samples = 0;
  };
  struct Stored {
    Feature feature;
    // Whether its arrays differ in more than their first extent.
    bool flattened = false;
  };

  static bool IsArray(const MdsEncoding& encoding) {
    return encoding.kind == Kind::kArray || encoding.kind == Kind::kPixels;
  }

  absl::StatusOr<MdsEncoding> EncodingOf(const std::string& name,
                                         bool may_be_missing) const {
    const auto found = columns_.find(name);
    if (found == columns_.end()) {
      return Invalid("there is no column ", QuoteBytes(name), "; name one of {",
                     absl::StrJoin(columns_, ", ",
                                   [](std::string* out, const auto& entry) {
                                     *out += entry.first;
                                   }),
                     "}");
    }
    const Column& column = found->second;
    const std::string what = "the column " + QuoteBytes(name);
    if (column.encodings.size() > 1) {
      return Invalid(what, " has the encodings {",
                     absl::StrJoin(column.encodings, ", "),
                     "} in different shards; use a source for each");
    }
    const std::optional<MdsEncoding> encoding =
        MdsEncoding::Parse(column.encodings[0]);
    if (!encoding.has_value()) {
      return Invalid(what, " has the encoding ",
                     QuoteBytes(column.encodings[0]),
                     ", which a batch cannot hold; name only the other columns "
                     "in `features`");
    }
    if (column.samples < samples_ && !may_be_missing) {
      return Invalid(what, " is in only ", column.samples, " of ", samples_,
                     " samples; give it a `default_value`, or a dtype and the "
                     "shape -1, in `features`");
    }
    return *encoding;
  }

  // The dtypes and shapes of a column's arrays in evenly spaced samples of the
  // first shard. Damaged ones are left for their reading to report.
  absl::StatusOr<std::vector<Feature>> SampleArrays(
      const std::string& name, const MdsEncoding& encoding) const {
    constexpr uint64_t kTriedSamples = 64;
    const File& file = *first_.file();
    const uint64_t samples = first_.header().samples;
    const uint64_t tried = std::min(kTriedSamples, samples);
    const size_t column = first_.Find(name);
    std::vector<Feature> arrays;
    for (uint64_t i = 0; i < tried && column < first_.header().columns.size();
         ++i) {
      const ByteRange sample = first_.RangeOf(i * samples / tried);
      ISOFEED_ASSIGN_OR_RETURN(
          const std::string sizes,
          file.Read(sample.offset, std::min(sample.size, first_.sizes_bytes()),
                    "a sample"));
      MdsSamples::Columns columns;
      if (!first_.Split(sample, sizes.data(), columns).ok()) continue;
      ISOFEED_ASSIGN_OR_RETURN(
          const std::string bytes,
          file.Read(columns[column].offset, columns[column].size, "a sample"));
      if (const auto array = DecodeMdsArray(encoding, bytes);
          array.ok() && !array->shape.empty() && !array->values.empty())
        arrays.push_back(
            {name, array->dtype, {array->shape.begin(), array->shape.end()}});
    }
    return arrays;
  }

  absl::StatusOr<Stored> StoredOf(const std::string& name,
                                  const MdsEncoding& encoding) const {
    Stored stored = {
        {name, encoding.dtype.value_or(DType::kUint8), {kVariable}}};
    std::vector<int64_t>& shape = stored.feature.shape;
    if (encoding.kind == Kind::kNumberInText) shape.clear();
    if (encoding.shape.has_value())
      shape.assign(encoding.shape->begin(), encoding.shape->end());
    if (!IsArray(encoding) || encoding.shape.has_value()) return stored;

    ISOFEED_ASSIGN_OR_RETURN(const std::vector<Feature> arrays,
                             SampleArrays(name, encoding));
    if (arrays.empty()) return stored;
    stored.feature = arrays[0];
    bool first_varies = encoding.kind == Kind::kArray;
    for (const Feature& array : arrays) {
      first_varies |= array.shape[0] != shape[0];
      stored.flattened |=
          !std::equal(shape.begin() + 1, shape.end(), array.shape.begin() + 1,
                      array.shape.end());
    }
    if (stored.flattened) shape.resize(1);
    if (stored.flattened || first_varies) shape[0] = kVariable;
    return stored;
  }

  MdsSamples first_;
  std::map<std::string, Column> columns_;
  uint64_t samples_ = 0;
};

absl::StatusOr<RecordFileOpener> SettleMdsColumns(const CountedFiles& files,
                                                  OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const FilePtr first,
                           files.open(FirstWithRecords(files)));
  ISOFEED_ASSIGN_OR_RETURN(MdsSamples first_samples,
                           MdsSamples::Open(first, context));
  const MdsLayoutChooser chooser(files, std::move(first_samples));
  std::vector<FileFeature> wanted = context.options.features;
  if (wanted.empty()) {
    ISOFEED_ASSIGN_OR_RETURN(wanted, chooser.AllFeatures(context));
  }
  if (wanted.empty()) {
    return Invalid(first->name(),
                   ": has no column that a batch can hold; write it with "
                   "encodings such as bytes, str, int or ndarray");
  }

  const auto layout = std::make_shared<MdsLayout>();
  for (FileFeature& feature : wanted) {
    absl::StatusOr<MdsFeature> chosen = chooser.Choose(feature);
    if (!chosen.ok()) return At(chosen.status(), first->name());
    const Feature& read_as =
        layout->schema.emplace_back(chosen->rule.feature());
    feature.dtype = read_as.dtype;
    feature.shape = read_as.shape;
    layout->features.push_back(*std::move(chosen));
  }
  context.found.options.features = std::move(wanted);
  return
      [layout, &context](const FilePtr& file) -> absl::StatusOr<RecordFilePtr> {
        ISOFEED_ASSIGN_OR_RETURN(MdsSamples samples,
                                 MdsSamples::Open(file, context));
        return MakeMdsShard(std::move(samples), layout);
      };
}

}  // namespace

Format MdsFormat() {
  return {
      .id = FileFormat::kMds,
      .name = "mds",
      .options = kTakesFeatures | kTakesKey | kTakesDefault | kTakesNumberText,
      .sniff = [](std::string_view head,
                  std::string_view /*name*/) { return LooksLikeMds(head); },
      .choose_files = ChooseMdsShards,
      .count = CountMdsSamples,
      .settle = SettleMdsColumns};
}

}  // namespace isofeed::internal
