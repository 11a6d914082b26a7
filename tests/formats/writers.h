#ifndef ISOFEED_TESTS_FORMATS_WRITERS_H_
#define ISOFEED_TESTS_FORMATS_WRITERS_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace isofeed {

// Each of these gives the bytes of a file, or of a part of one.

template <typename T>
std::string Raw(const std::vector<T>& values) {
  std::string bytes;
  for (const T& value : values)
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
  return bytes;
}

// `descr` and `shape` are Python, such as "'<i2'" and "(2, 3)".
enum class Order { kC, kFortran };
std::string Npy(const std::string& descr, const std::string& shape,
                const std::string& data, Order order = Order::kC,
                int version = 1);

// `window_bits` is as for deflateInit2.
inline constexpr int kGzip = 31;
inline constexpr int kZlib = 15;
std::string Deflate(const std::string& bytes, int window_bits);

// One frame with no content size and a checksum, as a pipe into zstd gives. A
// `window_log` of 0 is the default.
std::string Zstd(const std::string& bytes, int window_log = 0);
std::string Xz(const std::string& bytes);

struct MdsColumn {
  std::string name;
  std::string encoding;
  // 0 if it varies.
  int size = 0;
};
// Each sample has the encoded bytes of each column.
std::string Mds(const std::vector<MdsColumn>& columns,
                const std::vector<std::vector<std::string>>& samples);
// `extension` is that of the compressed shards, or empty.
std::string MdsIndex(const std::vector<std::string>& shards,
                     const std::string& extension = "");

std::string Llmc(uint32_t magic, uint32_t version, uint32_t count,
                 const std::string& tokens);

std::string TfRecordHeader(uint64_t length);
std::string TfRecords(const std::vector<std::string>& payloads);

// A length-delimited field of a protocol buffer.
std::string Field(int number, const std::string& bytes);
std::string Varint(uint64_t value);
// These give Features, packed.
std::string Int64s(const std::vector<int64_t>& values);
std::string Floats(const std::vector<float>& values);
std::string ByteStrings(const std::vector<std::string>& values);
// A FeatureList.
std::string Steps(const std::vector<std::string>& features);
using Entries = std::vector<std::pair<std::string, std::string>>;
std::string Example(const Entries& context, const Entries& lists = {});

std::string WithTarChecksum(std::string header);
// A header and its padded content. `size` replaces the header's field.
std::string TarEntry(const std::string& path, const std::string& content,
                     char type = '0', std::string size = "");
std::string Tar(const Entries& members);
inline const std::string kTarEnd(1024, '\0');

enum class ZipStyle { kStored, kDeflated, kZip64 };
std::string Zip(const Entries& members, ZipStyle style = ZipStyle::kStored);

// For uint16 tokens.
std::string MegatronIdx(const std::vector<int32_t>& lengths,
                        const std::vector<int64_t>& boundaries);

}  // namespace isofeed

#endif  // ISOFEED_TESTS_FORMATS_WRITERS_H_
