#ifndef ISOFEED_SRC_STORE_DECOMPRESSOR_H_
#define ISOFEED_SRC_STORE_DECOMPRESSOR_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace isofeed::internal {

// kDeflate is a bare deflate stream, as in a ZIP archive.
enum class Compression { kDeflate, kZlib, kGzip, kZstd, kXz };

// One interface to zlib, libzstd and liblzma.
class Decompressor {
 public:
  static std::unique_ptr<Decompressor> Create(Compression compression);

  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  // Consumes some of `input`, and returns the part of `room` that it filled.
  // After one stream or frame ends, another may follow. Bad data gives
  // Damaged() with the library's reason, and any other error is a whole
  // message.
  absl::StatusOr<std::string_view> Step(std::string_view& input,
                                        std::string& room);

  // Whether the input so far stops at the end of a stream.
  bool ended() const { return ended_; }

 protected:
  struct Outcome {
    size_t consumed;
    size_t produced;
    bool ended;
  };

 private:
  virtual absl::StatusOr<Outcome> Run(std::string_view input,
                                      std::string& room) = 0;
  virtual void StartNextStream() = 0;

  bool ended_ = false;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_DECOMPRESSOR_H_
