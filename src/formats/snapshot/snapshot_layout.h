// The files in a snapshot's folder, as its reader and its writer both know
// them.

#ifndef ISOFEED_SRC_FORMATS_SNAPSHOT_SNAPSHOT_LAYOUT_H_
#define ISOFEED_SRC_FORMATS_SNAPSHOT_SNAPSHOT_LAYOUT_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/schema.h"
#include "isofeed/proto/snapshot.pb.h"
#include "src/store/block_sums.h"
#include "src/store/file.h"

namespace isofeed::internal {

inline constexpr uint32_t kSnapshotVersion = 1;
// It is written first, and marks the folder as a snapshot, finished or not.
inline constexpr char kSnapshotMarker[] = "ISOFEED-SNAPSHOT";
inline constexpr char kSnapshotManifest[] = "manifest.json";
inline constexpr char kPartNote[] = "part.json";
// It holds the part's checksum, and then the block checksums of each array in
// turn.
inline constexpr char kPartSums[] = "checksums.npy";
// A header fills one block, so that its checksum can be worked out last.
inline constexpr uint64_t kArrayHeaderBytes = kSumBlockBytes;

using SnapshotColumns =
    google::protobuf::RepeatedPtrField<proto::SnapshotManifest::Column>;

SnapshotColumns ColumnsFor(const Schema& schema);
Schema SchemaOf(const SnapshotColumns& columns);

// The header of a .npy file of `rows` rows, each of the shape `row_shape`.
std::string ArrayHeader(DType dtype, uint64_t rows,
                        absl::Span<const int64_t> row_shape);

std::string FolderOfPart(const std::string& snapshot,
                         const proto::SnapshotPart& part);

// Each gives a NotFound error if its file is not there, and a DataLoss error if
// it is damaged.
absl::StatusOr<proto::SnapshotManifest> ReadManifest(
    const std::string& snapshot);
absl::StatusOr<proto::SnapshotPart> ReadPartNote(
    const std::string& part_folder);

absl::Status WriteManifest(const std::string& snapshot,
                           proto::SnapshotManifest manifest);
absl::Status WritePartNote(const std::string& part_folder,
                           proto::SnapshotPart part);
absl::Status WriteWholeFile(const std::string& path, std::string_view bytes);

// A part's arrays, each column's values followed by its offsets if it has any,
// and then its checksums. It fails if one is missing or has the wrong size, and
// reads none of them.
absl::StatusOr<std::vector<FileVersion>> FindPartFiles(
    const std::string& snapshot, const SnapshotColumns& columns,
    const proto::SnapshotPart& part);

// Opens the arrays among those, so that each byte is checked as it is read.
absl::StatusOr<std::vector<FilePtr>> OpenPartFiles(
    const std::vector<FileVersion>& versions, const proto::SnapshotPart& part);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_SNAPSHOT_SNAPSHOT_LAYOUT_H_
