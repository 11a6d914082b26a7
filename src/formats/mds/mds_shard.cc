#include "src/formats/mds/mds_shard.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "src/formats/common/spelled_number.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

absl::Status PutMdsArray(const MdsFeature& how, std::string_view bytes,
                         size_t row, size_t feature, RowSink& sink) {
  const absl::StatusOr<MdsArray> array = DecodeMdsArray(how.encoding, bytes);
  if (!array.ok())
    return At(array.status(), "the column ", QuoteBytes(how.column));
  const Feature& wanted = how.rule.feature();
  const MdsShape& shape = array->shape;
  if (how.is_shape) {
    const std::vector<SpelledNumber> extents(shape.begin(), shape.end());
    return PutSpelledNumbers(how.rule, extents, row, feature, sink);
  }
  // A flat array may fill any shape, and any array a flat one.
  const bool rows_agree =
      wanted.shape.size() < 2 || shape.size() < 2 ||
      std::equal(shape.begin() + 1, shape.end(), wanted.shape.begin() + 1,
                 wanted.shape.end());
  if (array->dtype != wanted.dtype || !rows_agree ||
      !how.rule.Fits(array->values.size())) {
    return Damaged("feature \"", ToString({wanted}),
                   "\" cannot hold this record's ", ToString(array->dtype), "[",
                   absl::StrJoin(shape, ", "),
                   "]; if the record is right, give its dtype and the shape "
                   "-1, and read the extents with the key \"",
                   how.column, ".shape\"");
  }
  sink.Borrow(row, feature, array->values.data(), array->values.size());
  return absl::OkStatus();
}

absl::Status PutMdsValue(const MdsFeature& how, std::string_view bytes,
                         size_t row, size_t feature, RowSink& sink) {
  if (how.encoding.kind == MdsEncoding::Kind::kNumberInText)
    return PutNumberInText(how.rule, bytes, row, feature, sink);
  if (how.encoding.kind != MdsEncoding::Kind::kBytes)
    return PutMdsArray(how, bytes, row, feature, sink);
  if (!how.rule.Fits(bytes.size()))
    return how.rule.Misfit(bytes.size(), "bytes");
  sink.Borrow(row, feature, bytes.data(), bytes.size());
  return absl::OkStatus();
}

class MdsShard final : public RecordFile {
 public:
  MdsShard(MdsSamples samples, std::shared_ptr<const MdsLayout> layout)
      : RecordFile(samples.file()->name(), layout->schema,
                   samples.header().samples, {samples.file()},
                   samples.offsets().file()),
        samples_(std::move(samples)),
        file_(*samples_.file()),
        layout_(std::move(layout)) {
    for (const MdsFeature& feature : layout_->features)
      columns_.push_back(samples_.Find(feature.column));
  }

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    const ByteRange sample = samples_.RangeOf(record);
    return AtRecord(Put(sample, row, sink), file_, record, sample.offset);
  }

  void Ranges(uint64_t record, const FeatureSet& features,
              ReadHints& hints) const override {
    const ByteRange sample = samples_.RangeOf(record);
    // Only the sample itself says where its columns are, so a column that is
    // large must be fetched with all the others.
    bool any_varies = false;
    for (size_t feature = 0; feature < columns_.size(); ++feature)
      any_varies |= features[feature] && !schema()[feature].shape.empty();
    hints.Add(
        {&file_, sample.offset, any_varies ? sample.size : FirstRead(sample)});
  }

 private:
  // One read serves a small sample. Of a large one, only the wanted columns are
  // read after it.
  uint64_t FirstRead(const ByteRange& sample) const {
    constexpr uint64_t kSmallSample = 32 << 10;
    return sample.size <= kSmallSample
               ? sample.size
               : std::min(sample.size, samples_.sizes_bytes());
  }

  absl::Status Put(const ByteRange& sample, size_t row, RowSink& sink) const {
    const uint64_t held = FirstRead(sample);
    const std::byte* start = nullptr;
    ISOFEED_RETURN_IF_ERROR(
        file_.View(sample.offset, held, sink.arena(), start));
    MdsSamples::Columns columns;
    ISOFEED_RETURN_IF_ERROR(samples_.Split(sample, start, columns));
    for (size_t feature = 0; feature < columns_.size(); ++feature) {
      if (!sink.wants(feature)) continue;
      const MdsFeature& how = layout_->features[feature];
      if (columns_[feature] == columns.size()) {
        ISOFEED_RETURN_IF_ERROR(how.rule.PutMissing(row, feature, sink));
        continue;
      }
      const ByteRange& column = columns[columns_[feature]];
      const std::byte* bytes = nullptr;
      if (held == sample.size) {
        bytes = start + (column.offset - sample.offset);
      } else {
        ISOFEED_RETURN_IF_ERROR(
            file_.View(column.offset, column.size, sink.arena(), bytes));
      }
      ISOFEED_RETURN_IF_ERROR(
          PutMdsValue(how, {reinterpret_cast<const char*>(bytes), column.size},
                      row, feature, sink));
    }
    return absl::OkStatus();
  }

  MdsSamples samples_;
  const File& file_;
  std::shared_ptr<const MdsLayout> layout_;
  // Each feature's column in this file. It may be one that the file lacks.
  std::vector<size_t> columns_;
};

}  // namespace

MdsSamples::MdsSamples(FilePtr file, MdsHeader header, Words offsets)
    : file_(std::move(file)),
      header_(std::move(header)),
      offsets_(std::move(offsets)) {
  for (const MdsHeader::Column& column : header_.columns)
    sizes_bytes_ += column.size.has_value() ? 0 : 4;
}

absl::StatusOr<MdsSamples> MdsSamples::Open(const FilePtr& file,
                                            OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(MdsHeader header, ReadMdsHeader(*file));
  ISOFEED_ASSIGN_OR_RETURN(Words offsets,
                           context.store->Index(*file, "mds", [&] {
                             return ReadMdsOffsets(*file, header.samples);
                           }));
  return MdsSamples(file, std::move(header), std::move(offsets));
}

size_t MdsSamples::Find(const std::string& column) const {
  return std::ranges::find(header_.columns, column, &MdsHeader::Column::name) -
         header_.columns.begin();
}

absl::Status MdsSamples::Split(const ByteRange& sample, const void* sizes,
                               Columns& columns) const {
  uint64_t used = sizes_bytes_;
  if (used <= sample.size) {
    size_t next_size = 0;
    for (const MdsHeader::Column& column : header_.columns) {
      const uint64_t size = column.size.has_value()
                                ? *column.size
                                : LoadLittle<uint32_t>(sizes, 4 * next_size++);
      columns.push_back({sample.file, sample.offset + used, size});
      used += size;
    }
  }
  if (used == sample.size) return absl::OkStatus();
  return Damaged("its columns claim ", used, " bytes, but it has ", sample.size,
                 "; copy or write the file again");
}

RecordFilePtr MakeMdsShard(MdsSamples samples,
                           std::shared_ptr<const MdsLayout> layout) {
  return std::make_unique<const MdsShard>(std::move(samples),
                                          std::move(layout));
}

}  // namespace isofeed::internal
