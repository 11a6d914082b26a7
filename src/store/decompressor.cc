#include "src/store/decompressor.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>

#include "src/base/status.h"

namespace isofeed::internal {

namespace {

// This admits `zstd --long=31`, and the largest dictionary that xz writes. The
// pages of a window are only touched as far as the data fills it.
constexpr int kLargestWindowLog = 31;

absl::Status WindowTooLarge() {
  return Refused(
      "needs a window of over the limit of 2 GiB to decompress; compress it "
      "again with a smaller one");
}

absl::Status NoMemoryForWindow() {
  return absl::ResourceExhaustedError(
      "there is not enough memory for its decompression window; allow the "
      "process more, or compress the file again with the default settings");
}

class ZlibDecompressor final : public Decompressor {
 public:
  explicit ZlibDecompressor(int window_bits) {
    if (inflateInit2(&stream_, window_bits) != Z_OK) throw std::bad_alloc();
  }
  ~ZlibDecompressor() override { inflateEnd(&stream_); }

 private:
  absl::StatusOr<Outcome> Run(std::string_view input,
                              std::string& room) override {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = room.size();
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR) return NoMemoryForWindow();
    if (result != Z_STREAM_END && result != Z_OK && result != Z_BUF_ERROR)
      return Damaged(stream_.msg != nullptr ? stream_.msg : "invalid data");
    return Outcome{input.size() - stream_.avail_in,
                   room.size() - stream_.avail_out, result == Z_STREAM_END};
  }

  void StartNextStream() override { inflateReset(&stream_); }

  z_stream stream_ = {};
};

class ZstdDecompressor final : public Decompressor {
 public:
  ZstdDecompressor() : context_(ZSTD_createDCtx()) {
    if (context_ == nullptr) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, kLargestWindowLog);
  }
  ~ZstdDecompressor() override { ZSTD_freeDCtx(context_); }

 private:
  absl::StatusOr<Outcome> Run(std::string_view input,
                              std::string& room) override {
    ZSTD_inBuffer in = {input.data(), input.size(), 0};
    ZSTD_outBuffer out = {room.data(), room.size(), 0};
    const size_t result = ZSTD_decompressStream(context_, &out, &in);
    switch (ZSTD_getErrorCode(result)) {
      case ZSTD_error_no_error:
        return Outcome{in.pos, out.pos, result == 0};
      case ZSTD_error_frameParameter_windowTooLarge:
        return WindowTooLarge();
      case ZSTD_error_memory_allocation:
        return NoMemoryForWindow();
      case ZSTD_error_dictionary_wrong:
        return Refused(
            "was compressed with a zstd dictionary; decompress it first");
      default:
        return Damaged(ZSTD_getErrorName(result));
    }
  }

  // libzstd goes on to the next frame by itself.
  void StartNextStream() override {}

  ZSTD_DCtx* context_;
};

class XzDecompressor final : public Decompressor {
 public:
  XzDecompressor() { StartNextStream(); }
  ~XzDecompressor() override { lzma_end(&stream_); }

 private:
  absl::StatusOr<Outcome> Run(std::string_view input,
                              std::string& room) override {
    stream_.next_in = reinterpret_cast<const uint8_t*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<uint8_t*>(room.data());
    stream_.avail_out = room.size();
    const lzma_ret result = lzma_code(&stream_, LZMA_RUN);
    if (result == LZMA_MEMLIMIT_ERROR) return WindowTooLarge();
    if (result == LZMA_MEM_ERROR) return NoMemoryForWindow();
    if (result != LZMA_STREAM_END && result != LZMA_OK &&
        result != LZMA_BUF_ERROR)
      return Damaged("invalid xz data");
    return Outcome{input.size() - stream_.avail_in,
                   room.size() - stream_.avail_out, result == LZMA_STREAM_END};
  }

  void StartNextStream() override {
    if (lzma_stream_decoder(&stream_, uint64_t{1} << kLargestWindowLog, 0) !=
        LZMA_OK)
      throw std::bad_alloc();
  }

  lzma_stream stream_ = {};
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::Create(Compression compression) {
  switch (compression) {
    case Compression::kDeflate:
      return std::make_unique<ZlibDecompressor>(-MAX_WBITS);
    case Compression::kZlib:
      return std::make_unique<ZlibDecompressor>(MAX_WBITS);
    case Compression::kGzip:
      return std::make_unique<ZlibDecompressor>(MAX_WBITS + 16);
    case Compression::kZstd:
      return std::make_unique<ZstdDecompressor>();
    case Compression::kXz:
      break;
  }
  return std::make_unique<XzDecompressor>();
}

absl::StatusOr<std::string_view> Decompressor::Step(std::string_view& input,
                                                    std::string& room) {
  if (ended_) {
    // Tapes, some archivers and xz itself pad with zeros.
    input.remove_prefix(std::min(input.size(), input.find_first_not_of('\0')));
    if (input.empty()) return std::string_view();
    StartNextStream();
  }
  ISOFEED_ASSIGN_OR_RETURN(const Outcome outcome, Run(input, room));
  input.remove_prefix(outcome.consumed);
  ended_ = outcome.ended;
  return std::string_view(room.data(), outcome.produced);
}

}  // namespace isofeed::internal
