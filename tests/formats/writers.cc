#include "tests/formats/writers.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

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

std::string Zstd(const std::string& bytes, int window_log) {
  ZSTD_CCtx* context = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()) + 32, '\0');
  ZSTD_inBuffer in = {bytes.data(), bytes.size(), 0};
  ZSTD_outBuffer out = {frame.data(), frame.size(), 0};
  ZSTD_compressStream2(context, &out, &in, ZSTD_e_continue);
  ZSTD_compressStream2(context, &out, &in, ZSTD_e_end);
  ZSTD_freeCCtx(context);
  frame.resize(out.pos);
  // A frame may claim a larger window than it uses.
  if (window_log != 0) frame[5] = static_cast<char>((window_log - 10) << 3);
  return frame;
}

std::string Xz(const std::string& bytes) {
  std::string stream(lzma_stream_buffer_bound(bytes.size()), '\0');
  size_t size = 0;
  if (lzma_easy_buffer_encode(0, LZMA_CHECK_CRC64, nullptr,
                              reinterpret_cast<const uint8_t*>(bytes.data()),
                              bytes.size(),
                              reinterpret_cast<uint8_t*>(stream.data()), &size,
                              stream.size()) != LZMA_OK)
    std::abort();
  return stream.substr(0, size);
}

std::string Mds(const std::vector<MdsColumn>& columns,
                const std::vector<std::vector<std::string>>& samples) {
  std::string encodings;
  std::string names;
  std::string sizes;
  for (const MdsColumn& column : columns) {
    const std::string comma = names.empty() ? "" : ", ";
    encodings += comma + '"' + column.encoding + '"';
    names += comma + '"' + column.name + '"';
    sizes += comma + (column.size == 0 ? "null" : std::to_string(column.size));
  }
  std::string body = R"({"column_encodings": [)" + encodings +
                     R"(], "column_names": [)" + names +
                     R"(], "column_sizes": [)" + sizes +
                     R"(], "format": "mds", "version": 2})";
  const size_t start = 4 * (samples.size() + 2);
  std::vector<uint32_t> words = {static_cast<uint32_t>(samples.size())};
  for (const std::vector<std::string>& sample : samples) {
    words.push_back(start + body.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].size == 0)
        body += Raw<uint32_t>({static_cast<uint32_t>(sample[i].size())});
    }
    for (const std::string& value : sample) body += value;
  }
  words.push_back(start + body.size());
  return Raw(words) + body;
}

std::string MdsIndex(const std::vector<std::string>& shards,
                     const std::string& extension) {
  std::string entries;
  for (const std::string& shard : shards) {
    entries +=
        std::string(entries.empty() ? "" : ", ") +
        R"({"column_encodings": [], "format": "mds", "raw_data": {"basename": ")" +
        shard + R"("}, "zip_data": )" +
        (extension.empty() ? "null}"
                           : R"({"basename": ")" + shard + extension + "\"}}");
  }
  return R"({"shards": [)" + entries + R"(], "version": 2})";
}

std::string Llmc(uint32_t magic, uint32_t version, uint32_t count,
                 const std::string& tokens) {
  return Raw<uint32_t>({magic, version, count}) + std::string(1012, '\0') +
         tokens;
}

namespace {

// Bit by bit, to be independent of the library that the reader uses.
std::string WithMaskedCrc(const std::string& bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82F63B78;
  }
  return bytes + Raw<uint32_t>({(~crc >> 15 | ~crc << 17) + 0xA282EAD8});
}

}  // namespace

std::string TfRecordHeader(uint64_t length) {
  return WithMaskedCrc(Raw<uint64_t>({length}));
}

std::string TfRecords(const std::vector<std::string>& payloads) {
  std::string file;
  for (const std::string& payload : payloads)
    file += TfRecordHeader(payload.size()) + WithMaskedCrc(payload);
  return file;
}

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string Field(int number, const std::string& bytes) {
  return Varint(number * 8 + 2) + Varint(bytes.size()) + bytes;
}

std::string Int64s(const std::vector<int64_t>& values) {
  std::string packed;
  for (const int64_t value : values) packed += Varint(value);
  return Field(3, values.empty() ? "" : Field(1, packed));
}

std::string Floats(const std::vector<float>& values) {
  return Field(2, values.empty() ? "" : Field(1, Raw(values)));
}

std::string ByteStrings(const std::vector<std::string>& values) {
  return Field(1, Steps(values));
}

std::string Steps(const std::vector<std::string>& features) {
  std::string list;
  for (const std::string& feature : features) list += Field(1, feature);
  return list;
}

std::string Example(const Entries& context, const Entries& lists) {
  const auto map = [](const Entries& entries) {
    std::string bytes;
    for (const auto& [key, value] : entries)
      bytes += Field(1, Field(1, key) + Field(2, value));
    return bytes;
  };
  return Field(1, map(context)) + (lists.empty() ? "" : Field(2, map(lists)));
}

namespace {

std::string Octal(size_t value, int digits) {
  std::string text;
  for (; digits > 0; --digits, value /= 8) text.insert(0, 1, '0' + value % 8);
  return text;
}

}  // namespace

std::string WithTarChecksum(std::string header) {
  header.replace(148, 8, 8, ' ');
  size_t sum = 0;
  for (const char byte : header) sum += static_cast<uint8_t>(byte);
  return header.replace(148, 7, Octal(sum, 6) + '\0');
}

std::string TarEntry(const std::string& path, const std::string& content,
                     char type, std::string size) {
  if (size.empty()) size = Octal(content.size(), 11);
  std::string header(512, '\0');
  path.copy(&header[0], 100);
  size.copy(&header[124], 12);
  header[156] = type;
  header.replace(257, 5, "ustar");
  return WithTarChecksum(header) + content +
         std::string(-content.size() % 512, '\0');
}

std::string Tar(const Entries& members) {
  std::string tar;
  for (const auto& [path, content] : members) tar += TarEntry(path, content);
  return tar + kTarEnd;
}

std::string Zip(const Entries& members, ZipStyle style) {
  const auto u16 = [](size_t value) {
    return Raw<uint16_t>({static_cast<uint16_t>(value)});
  };
  const auto u32 = [](size_t value) {
    return Raw<uint32_t>({static_cast<uint32_t>(value)});
  };
  const bool wide = style == ZipStyle::kZip64;
  const auto narrow = [&](size_t value) {
    return u32(wide ? UINT32_MAX : value);
  };
  std::string file;
  std::string directory;
  for (const auto& [name, content] : members) {
    const bool deflated = style == ZipStyle::kDeflated;
    const std::string stored = deflated ? Deflate(content, -15) : content;
    const std::string common =
        u16(45) + u16(0) + u16(deflated ? 8 : 0) + u32(0) +
        u32(crc32(0, reinterpret_cast<const Bytef*>(content.data()),
                  content.size())) +
        narrow(stored.size()) + narrow(content.size()) + u16(name.size());
    const std::string extra =
        wide ? u16(1) + u16(24) +
                   Raw<uint64_t>({content.size(), stored.size(), file.size()})
             : "";
    directory += "PK\1\2" + u16(45) + common + u16(extra.size()) +
                 std::string(10, '\0') + narrow(file.size()) + name + extra;
    file += "PK\3\4" + common + u16(4) + name + u32(9) + stored;
  }
  std::string end;
  if (wide) {
    end = "PK\6\6" + Raw<uint64_t>({44}) + std::string(12, '\0') +
          Raw<uint64_t>(
              {members.size(), members.size(), directory.size(), file.size()}) +
          "PK\6\7" + u32(0) + Raw<uint64_t>({file.size() + directory.size()}) +
          u32(1);
  }
  end += "PK\5\6" + u32(0) + u16(members.size()) + u16(members.size()) +
         narrow(directory.size()) + narrow(file.size());
  return file + directory + end + u16(4) + "PK\5\6";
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
