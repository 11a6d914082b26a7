#include "src/deliver/choose_format.h"

#include "src/base/features.h"

namespace isofeed::internal {

BatchFormat FormatOf(const CompiledPipeline& pipeline, bool load_payloads,
                     Checksums checksums, bool gpu) {
  BatchFormat format;
  format.leaf_sources = pipeline.leaf_sources;
  for (const auto& source : pipeline.sources)
    format.source_names.push_back(source.name);
  format.order_checksum = checksums != Checksums::kNone;
  if (!load_payloads) return format;
  format.content_checksum = checksums == Checksums::kOrderAndContent;
  format.schema = pipeline.loader->schema();
  if (pipeline.pair_mixing)
    format.mixed_features = pipeline.pair_mixing->features;
  format.has_cu_seqlens = pipeline.segments.has_value();
  for (const Feature& feature :
       (gpu ? pipeline.narrow_loader : pipeline.loader)->schema()) {
    format.columns.push_back(
        {.kind = feature.is_variable() ? ColumnFormat::Kind::kRagged
                                       : ColumnFormat::Kind::kFixed,
         .loaded_unit = UnitBytes(feature),
         .blank_value = pipeline.blank_values[format.columns.size()]});
  }
  for (size_t i = 0; i < pipeline.padded_features.size(); ++i) {
    format.columns[pipeline.padded_features[i]].kind =
        ColumnFormat::Kind::kPadded;
    format.columns[pipeline.padded_features[i]].pad_index = i;
  }
  if (gpu) {
    for (const Conversion& conversion : pipeline.last_conversions)
      format.columns[conversion.feature].conversion = conversion;
  }
  return format;
}

}  // namespace isofeed::internal
