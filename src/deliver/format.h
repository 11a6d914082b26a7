#ifndef ISOFEED_SRC_DELIVER_FORMAT_H_
#define ISOFEED_SRC_DELIVER_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isofeed/pipeline/schema.h"
#include "src/transforms/conversion.h"
#include "src/transforms/mix_pair.h"

namespace isofeed::internal {

// How one feature travels from the loader to the trainer.
struct ColumnFormat {
  enum class Kind { kFixed, kPadded, kRagged };

  Kind kind = Kind::kFixed;
  // UnitBytes of the feature as it is loaded.
  size_t loaded_unit = 0;
  // For kPadded, an index into StepPlan::padded_lengths.
  size_t pad_index = 0;
  // Left for the GPU to do.
  std::optional<Conversion> conversion = {};
  // Who brings the rows together. A GPU is sent only where each row starts: its
  // offset into the resident image, or its address in a pinned source.
  enum class Gather { kOnCpu, kFromResident, kFromPinned };
  Gather gather = Gather::kOnCpu;
  // The value that fills a row whose mask is false. Empty stands for 0.
  std::string blank_value = {};

  bool gpu_gathers() const { return gather != Gather::kOnCpu; }
};

class DeviceStage;

// A feature whose cells the device can make.
struct DeviceColumn {
  size_t feature;
  std::vector<const DeviceStage*> stages;
};

// What all batches of a run have in common.
struct BatchFormat {
  // As delivered.
  Schema schema;
  std::vector<ColumnFormat> columns;
  // In the order of their features. Empty if the CPU makes every cell.
  std::vector<DeviceColumn> device_columns;
  // Empty unless pairs of rows are mixed.
  std::vector<MixedFeature> mixed_features;
  std::vector<uint32_t> leaf_sources;
  std::vector<std::string> source_names;
  bool has_cu_seqlens = false;
  bool order_checksum = false;
  bool content_checksum = false;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_FORMAT_H_
