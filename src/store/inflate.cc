#include "src/store/inflate.h"

#include <zlib.h>

#include <algorithm>
#include <new>

#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

class Inflater {
 public:
  explicit Inflater(Wrapper wrapper) {
    const int bits = wrapper == Wrapper::kNone   ? -MAX_WBITS
                     : wrapper == Wrapper::kZlib ? MAX_WBITS
                                                 : MAX_WBITS + 16;
    if (inflateInit2(&stream_, bits) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  // Consumes some of `input`, and returns the part of `room` that it filled.
  // After one stream ends, another may follow, as gzip allows.
  std::optional<std::string_view> Step(std::string_view& input,
                                       std::string& room) {
    if (ended_) {
      // Tapes and some archivers pad with zeros.
      input.remove_prefix(
          std::min(input.size(), input.find_first_not_of('\0')));
      if (input.empty()) return "";
      inflateReset(&stream_);
    }
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = room.size();
    const int result = inflate(&stream_, Z_NO_FLUSH);
    input.remove_prefix(input.size() - stream_.avail_in);
    ended_ = result == Z_STREAM_END;
    if (!ended_ && result != Z_OK && result != Z_BUF_ERROR) return std::nullopt;
    return std::string_view(room.data(), room.size() - stream_.avail_out);
  }

  bool ended() const { return ended_; }
  const char* error() const {
    return stream_.msg != nullptr ? stream_.msg : "invalid data";
  }

 private:
  z_stream stream_ = {};
  bool ended_ = false;
};

}  // namespace

std::optional<Wrapper> GuessWrapper(std::string_view head) {
  if (head.starts_with("\x1F\x8B\x08")) return Wrapper::kGzip;
  if (head.size() < 2) return std::nullopt;
  const uint16_t header = __builtin_bswap16(LoadLittle<uint16_t>(head.data()));
  if ((header & 0x8F20) == 0x0800 && header % 31 == 0) return Wrapper::kZlib;
  return std::nullopt;
}

std::optional<std::string> InflateHead(std::string_view head, Wrapper wrapper) {
  Inflater inflater(wrapper);
  std::string room(4096, '\0');
  std::string expanded;
  while (!head.empty() && expanded.size() < room.size()) {
    const std::optional<std::string_view> step = inflater.Step(head, room);
    if (!step.has_value()) return std::nullopt;
    expanded += *step;
  }
  if (expanded.empty() && !inflater.ended()) return std::nullopt;
  return expanded;
}

absl::Status Inflate(const File& file, const DeflateStream& stream,
                     uint64_t limit, Progress& progress, const ByteSink& sink) {
  constexpr uint64_t kBlockBytes = 256 << 10;
  if (limit == 0)
    limit = SaturatingSum(256 << 20, SaturatingProduct(stream.size, 200));
  Inflater inflater(stream.wrapper);
  std::string room(
      std::min(kBlockBytes, 1024 + SaturatingProduct(stream.size, 8) / 2),
      '\0');
  uint64_t expanded = 0;
  for (uint64_t done = 0; done < stream.size; done += kBlockBytes) {
    ISOFEED_ASSIGN_OR_RETURN(
        const std::string block,
        file.Read(stream.offset + done,
                  std::min(kBlockBytes, stream.size - done),
                  "compressed data"));
    std::string_view input = block;
    for (bool full = false; full || !input.empty();) {
      const std::optional<std::string_view> step = inflater.Step(input, room);
      if (!step.has_value()) {
        return Damaged(file.name(), ": compressed data is damaged near offset ",
                       stream.offset + done + block.size() - input.size(), " (",
                       inflater.error(), "); copy or write it again");
      }
      expanded += step->size();
      if (expanded > limit) {
        return Refused(
            file.name(), ": expands to more than the limit of ", limit,
            " bytes; if that is right, raise io.max_decompressed_bytes");
      }
      ISOFEED_RETURN_IF_ERROR(sink(*step));
      full = step->size() == room.size();
    }
    progress.Advance(block.size());
  }
  if (inflater.ended()) return absl::OkStatus();
  return Damaged(
      file.name(), ": is truncated: its compressed data stops at offset ",
      stream.offset + stream.size, " with no end; copy or write it again");
}

}  // namespace isofeed::internal
