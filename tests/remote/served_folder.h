#ifndef ISOFEED_TESTS_REMOTE_SERVED_FOLDER_H_
#define ISOFEED_TESTS_REMOTE_SERVED_FOLDER_H_

#include <chrono>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "src/store/file_system.h"
#include "src/store/paths.h"
#include "tests/remote/object_server.h"
#include "tests/support/batches.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace isofeed {

// Bytes in which no two stretches are alike.
inline std::string VariedBytes(size_t size) {
  std::string bytes;
  while (bytes.size() < size) absl::StrAppend(&bytes, bytes.size(), "\n");
  bytes.resize(size);
  return bytes;
}

// The bytes, or the message of the error. It goes past any cache.
inline std::string ReadRange(const internal::FileVersion& version,
                             uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  const absl::Status status = internal::FileSystemOf(version.path)
                                  .Open(version)
                                  ->ReadAt(offset, size, bytes.data());
  EXPECT_FALSE(absl::IsDataLoss(status));
  return status.ok() ? bytes : ErrorOf(status);
}

inline absl::StatusOr<internal::FileStatus> StatOf(const std::string& path) {
  return internal::FileSystemOf(path).Stat(path);
}

inline internal::FileVersion VersionOf(const std::string& path) {
  const absl::StatusOr<internal::FileStatus> status = StatOf(path);
  EXPECT_OK(status);
  return {path, path, status.value_or(internal::FileStatus())};
}

// The same for a whole object.
inline std::string ReadObject(const std::string& path) {
  const absl::StatusOr<internal::FileStatus> status = StatOf(path);
  return status.ok() ? ReadRange({path, path, *status}, 0, status->size)
                     : ErrorOf(status);
}

// The names that a pattern finds, or the message of its error.
inline std::vector<std::string> NamesFound(const std::string& pattern,
                                           const std::string& root = "") {
  const auto found = internal::FindPaths({pattern}, root);
  if (!found.ok()) return {ErrorOf(found)};
  std::vector<std::string> names;
  for (const internal::FoundPath& file : found->files)
    names.push_back(file.name);
  return names;
}

// Both checksums of a whole job. An error is thrown, and so fails the test.
inline Tally TallyOf(const Dataset& dataset, IterateOptions options = {}) {
  options.checksums = Checksums::kOrderAndContent;
  absl::StatusOr<Iterator> iterator = dataset.Iterate(options);
  if (!iterator.ok()) throw std::runtime_error(ErrorOf(iterator));
  Drain(*iterator);
  return iterator->tally();
}

inline double SecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

// A server with one bucket, "b", and a cache of the test's own.
class ServedFolder : public testing::Test {
 protected:
  ServedFolder() {
    dir_.Write("b/a.txt", bytes_);
    Set("ISOFEED_CACHE_DIR", dir_ / "cache");
  }

  void Set(const std::string& name, const std::string& value) {
    server_.environment().Set(name, value);
  }
  HttpServer& http() { return server_.http(); }
  // The bucket, by each way to reach it.
  std::vector<std::string> Roots() {
    return {"s3://b", "gs://b", http().url() + "/b"};
  }

  const std::string bytes_ = VariedBytes(300'000);
  TempDir dir_;
  ObjectServer server_{dir_.path()};
};

}  // namespace isofeed

#endif  // ISOFEED_TESTS_REMOTE_SERVED_FOLDER_H_
