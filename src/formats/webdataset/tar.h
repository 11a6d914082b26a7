#ifndef ISOFEED_SRC_FORMATS_WEBDATASET_TAR_H_
#define ISOFEED_SRC_FORMATS_WEBDATASET_TAR_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "src/store/scanner.h"

namespace isofeed::internal {

inline constexpr uint64_t kTarBlockBytes = 512;

// Whether the bytes start with a header that passes its checksum.
bool LooksLikeTar(std::string_view head);

// A regular file in an archive.
struct TarMember {
  std::string path;
  // Of its first header. Reading from here finds it again.
  uint64_t header_offset = 0;
  // Of its content, which is inside the file.
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Lists the regular files of a v7, POSIX or GNU archive.
class TarReader {
 public:
  TarReader(const File& file, Scanner& scanner, uint64_t offset = 0)
      : file_(file), scanner_(scanner), offset_(offset) {}

  // Returns false at the end.
  absl::StatusOr<bool> Next(TarMember& member);

 private:
  // What extension headers say of the next member.
  struct Overrides {
    std::optional<std::string> path;
    std::optional<uint64_t> size;
  };

  absl::Status ReadExtension(char type, uint64_t size, Overrides& overrides);
  absl::Status Bad(const char* why) const;

  const File& file_;
  Scanner& scanner_;
  uint64_t offset_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_WEBDATASET_TAR_H_
