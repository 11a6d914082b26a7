#ifndef ISOFEED_TESTS_PREPARE_CORPUS_H_
#define ISOFEED_TESTS_PREPARE_CORPUS_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "isofeed/isofeed.h"
#include "tests/support/batches.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace isofeed {

// A test with text files in which line i starts with the number i, a map that
// counts its calls, and a cache of its own.
class CorpusTest : public testing::Test {
 protected:
  static constexpr int kLinesInFile = 50;

  CorpusTest() {
    for (int file = 0; file < 4; ++file) WriteFile(file);
  }

  void WriteFile(int file, char filler = 'x') const {
    std::string text;
    for (int line = file * kLinesInFile; line < (file + 1) * kLinesInFile;
         ++line)
      text += std::to_string(line) + std::string(line % 7, filler) + "\n";
    dir_.Write(absl::StrCat("text/", file, ".txt"), text);
  }

  FileIo Io() const { return {.cache_dir = cache_.path()}; }
  Dataset Text() const {
    return Files(dir_ / "text", {.name = "text", .io = Io()});
  }

  // Gives each line's "number", and its bytes as "tokens". The lines in
  // `bad_lines_` are bad records.
  Dataset Tokenised(const Dataset& text, const std::string& version = "1") {
    const MapOptions options = {
        .outputs = {{"number", DType::kInt64, {}},
                    {"tokens", DType::kUint16, {kVariable}}},
        .version = version};
    return text
        .Map("tokenise", options,
             [this](const Row& in, RowWriter& out, Rng& /*rng*/) {
               ++calls_;
               const auto bytes = in.Read<uint8_t>(0);
               const int64_t number = out.Write<int64_t>(0)[0] =
                   std::stoll(std::string(bytes.begin(), bytes.end()));
               std::copy(bytes.begin(), bytes.end(),
                         out.Write<uint16_t>(1, bytes.size()).begin());
               return bad_lines_.contains(number)
                          ? absl::DataLossError("it is bad")
                          : absl::OkStatus();
             })
        .Select({"number", "tokens"});
  }

  int TakeCalls() { return calls_.exchange(0); }

  static Dataset Packed(const Dataset& documents) {
    return documents.Shuffle().Pack(16, {{"tokens"}}).Batch(4);
  }

  // Every file under a folder, by its path inside.
  static std::map<std::string, std::string> FilesIn(const std::string& folder) {
    std::map<std::string, std::string> files;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file())
        files[entry.path().lexically_relative(folder)] =
            ReadWholeFile(entry.path());
    }
    return files;
  }

  static void FlipByte(const std::string& path, int64_t offset) {
    const char byte = ReadWholeFile(path).at(offset);
    std::fstream(path, std::ios::in | std::ios::out)
        .seekp(offset)
        .put(static_cast<char>(byte ^ 1));
  }

  TempDir dir_;
  TempDir cache_;
  std::set<int64_t> bad_lines_;
  std::atomic<int> calls_ = 0;
};

}  // namespace isofeed

#endif  // ISOFEED_TESTS_PREPARE_CORPUS_H_
