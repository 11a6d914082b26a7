#ifndef ISOFEED_SRC_BASE_THRESHOLDS_H_
#define ISOFEED_SRC_BASE_THRESHOLDS_H_

#include <cstdint>

namespace isofeed::internal {

// The sizes at which the library changes from a method for small data to one
// for large data. None changes an order or a byte. Tests lower them, to try the
// methods for large data on small data.
struct Thresholds {
  // A smaller file is quicker to index again than to look up.
  uint64_t stored_index_bytes = uint64_t{1} << 20;
  // A source with this many files gets a catalog, and opens each on first use.
  uint64_t catalog_files = 64;
  // The derived bytes that one source checks as it opens them, so that damage
  // is mended at once. The rest are checked block by block as they are read.
  uint64_t checked_at_once_bytes = uint64_t{128} << 20;
  // The records in one part of a pass over the data.
  uint64_t part_records = uint64_t{1} << 20;
  // A pass over fewer records is not worth storing, unless it runs costly code.
  uint64_t stored_pass_records = uint64_t{1} << 16;
  // A pass of more parts also stores all their summaries in one file.
  uint64_t summarised_parts = 256;
  // The numbers that one pipeline may copy out of its tables into plain arrays,
  // where they are quicker to look up.
  uint64_t plain_table_records = uint64_t{1} << 23;
  // With more rows than these, filters, packs and unbatches that come before a
  // shuffle keep running totals in place of a list of their rows.
  uint64_t listed_filter_rows = uint64_t{1} << 22;
  uint64_t listed_document_rows = uint64_t{1} << 18;
  // The most memory that one replica's device stages work in, and the most that
  // one batch sends them. A row that needs more is finished on the CPU.
  uint64_t device_workspace_bytes = uint64_t{256} << 20;
  uint64_t device_job_bytes = uint64_t{256} << 20;
  // Lets the host stand in for a GPU's device stages, so that tests can try
  // them in the ring without one.
  bool device_stages_on_host = false;
};

// Change them only while no pipeline is being built or run.
inline Thresholds& CurrentThresholds() {
  static Thresholds thresholds;
  return thresholds;
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_THRESHOLDS_H_
