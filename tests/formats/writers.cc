#include "tests/formats/writers.h"

#include <zlib.h>

namespace isofeed {

std::string Npy(const std::string& descr, const std::string& shape,
                const std::string& data, Order order, int version) {
  std::string text = "{'descr': " + descr + ", 'fortran_order': " +
                     (order == Order::kC ? "False" : "True") +
                     ", 'shape': " + shape + ", }";
  const size_t length_bytes = version == 1 ? 2 : 4;
  while ((8 + length_bytes + text.size() + 1) % 64 != 0) text += ' ';
  text += '\n';
  return "\x93NUMPY" + Raw<uint16_t>({static_cast<uint16_t>(version)}) +
         Raw<size_t>({text.size()}).substr(0, length_bytes) + text + data;
}

std::string Deflate(const std::string& bytes, int window_bits) {
  z_stream stream = {};
  deflateInit2(&stream, 1, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY);
  std::string out(deflateBound(&stream, bytes.size()) + 32, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  deflate(&stream, Z_FINISH);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

std::string Llmc(uint32_t magic, uint32_t version, uint32_t count,
                 const std::string& tokens) {
  return Raw<uint32_t>({magic, version, count}) + std::string(1012, '\0') +
         tokens;
}

std::string MegatronIdx(const std::vector<int32_t>& lengths,
                        const std::vector<int64_t>& boundaries) {
  std::vector<int64_t> offsets;
  int64_t offset = 0;
  for (const int32_t length : lengths)
    offsets.push_back(std::exchange(offset, offset + 2 * length));
  return std::string("MMIDIDX\0\0", 9) + Raw<uint64_t>({1}) + "\x08" +
         Raw<uint64_t>({lengths.size(), boundaries.size()}) + Raw(lengths) +
         Raw(offsets) + Raw(boundaries);
}

}  // namespace isofeed
