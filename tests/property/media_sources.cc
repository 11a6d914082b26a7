#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "tests/media/clips.h"
#include "tests/property/sources.h"
#include "tests/support/batches.h"
#include "tests/support/documents.h"

namespace isofeed::model {
namespace {

std::string StemOf(uint64_t record) {
  return absl::StrFormat("%02d/%05d", record / 400, record);
}

std::string WithItsFolder(const std::string& path) {
  std::filesystem::create_directories(
      std::filesystem::path(path).parent_path());
  return path;
}

// Writes the tokens of each record as a clip.
void WriteClips(const std::string& folder,
                const std::vector<uint32_t>& lengths) {
  for (uint64_t record = 0; record < lengths.size(); ++record) {
    std::vector<int32_t> tokens(lengths[record]);
    for (size_t i = 0; i < tokens.size(); ++i)
      tokens[i] = Documents::Token(record, i);
    WriteClip(WithItsFolder(folder + "/" + StemOf(record) + ".wav"), tokens,
              int{SF_FORMAT_WAV} | SF_FORMAT_PCM_32);
  }
}

Dataset WithTokensDecoded(const Dataset& files) {
  return files.Audio("tokens", {.dtype = DType::kInt32, .sample_rate = 8000})
      .Select({"value", "tokens"});
}

// Takes "value" from the stem that "path" starts with.
Dataset WithValueOfPath(const Dataset& files, const std::string& name) {
  return files.Map(name + " value",
                   {{"path"}, {{"value", DType::kInt64, {}}}, "1"},
                   [](const Row& in, RowWriter& out, Rng& /*rng*/) {
                     const auto path = in.Read<uint8_t>(0);
                     out.Write<int64_t>(0)[0] =
                         std::stoll(std::string(path.begin() + 3, path.end()));
                     return absl::OkStatus();
                   });
}

const SourceKind kWholeFilesOfAudio(
    "whole_files and audio",
    [](const std::string& folder, const std::string& name,
       const std::vector<uint32_t>& lengths, Rng& /*random*/) {
      WriteClips(folder + "/clips", lengths);
      return WithTokensDecoded(WithValueOfPath(
          Files(folder + "/clips", {.name = name,
                                    .feature = "tokens",
                                    .format = FileFormat::kWholeFiles,
                                    .io = {.cache_dir = folder + "/cache"}}),
          name));
    });

const SourceKind kParallelFolderSource(
    "parallel_folders",
    [](const std::string& folder, const std::string& name,
       const std::vector<uint32_t>& lengths, Rng& /*random*/) {
      for (uint64_t record = 0; record < lengths.size(); ++record) {
        std::vector<int32_t> tokens(lengths[record]);
        for (size_t i = 0; i < tokens.size(); ++i)
          tokens[i] = Documents::Token(record, i);
        const std::string stem = StemOf(record);
        std::ofstream(WithItsFolder(folder + "/data/tokens/" + stem + ".a"))
            << BytesOf(tokens);
        std::ofstream(WithItsFolder(folder + "/data/value/" + stem + ".b"))
            << BytesOf<uint64_t>({record});
      }
      return Files(folder + "/data",
                   {.name = name,
                    .format = FileFormat::kParallelFolders,
                    .features = {{"value", DType::kInt64},
                                 {"tokens", DType::kInt32, {kVariable}}},
                    .io = {.cache_dir = folder + "/cache"}})
          .Select({"value", "tokens"});
    });

const SourceKind kManifestOfAudio(
    "read_file and audio",
    [](const std::string& folder, const std::string& name,
       const std::vector<uint32_t>& lengths, Rng& random) {
      WriteClips(folder + "/clips", lengths);
      {
        std::ofstream manifest(folder + "/list.txt");
        for (uint64_t record = 0; record < lengths.size(); ++record)
          manifest << StemOf(record) << "\n";
      }
      const Dataset list =
          Files(folder + "/list.txt", {.name = name,
                                       .feature = "path",
                                       .io = {.cache_dir = folder + "/cache"}});
      return WithTokensDecoded(
          WithValueOfPath(list, name)
              .ReadFile("path", folder + "/clips",
                        {.output = "tokens",
                         .suffix = ".wav",
                         .version = random.Bernoulli(0.5) ? "1" : ""}));
    });

}  // namespace
}  // namespace isofeed::model
