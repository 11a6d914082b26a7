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
  // A fixed feature has one size. A padded one has one length in each step, and
  // a ragged one a length for each row.
  enum class Kind { kFixed, kPadded, kRagged };

  Kind kind = Kind::kFixed;
  // UnitBytes of the feature as it is loaded.
  size_t loaded_unit = 0;
  // For kPadded, an index into StepPlan::padded_lengths.
  size_t pad_index = 0;
  // The cast or normalisation that the GPU applies after the copy, if any.
  std::optional<Conversion> conversion = {};
  // Whether the CPU or the GPU copies the rows into one tensor. If the GPU
  // does, it is sent only where each row starts: an offset into the
  // ResidentImage, or an address in pinned source memory.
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
  // The features as the trainer gets them, after any conversion.
  Schema schema;
  std::vector<ColumnFormat> columns;
  // The features that the device can make, in the schema's order. Empty if the
  // CPU makes every cell.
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
