#include "src/image/webp_decoder.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <cstring>
#include <memory>

#include "src/base/status.h"
#include "src/image/orientation.h"
#include "src/store/bytes.h"

namespace isofeed::internal::image {
namespace {

// Empty if the file has no such chunk.
absl::string_view WebpChunk(const WebPDemuxer* file, const char* name) {
  WebPChunkIterator found;
  if (WebPDemuxGetChunk(file, name, 1, &found) == 0) return {};
  return {reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size};
}

absl::Status DamagedWebp(const char* part) {
  return Damaged("cannot decode the WebP: its ", part,
                 " damaged; copy or write it again");
}

}  // namespace

absl::StatusOr<Pixels> DecodeWebp(Encoded bytes, const ImageOptions& options,
                                  ChooseBox choose, Buffer& buffer) {
  if (const uint64_t promised = LoadLittle<uint32_t>(bytes.data(), 4) + 8ULL;
      promised > bytes.size())
    return Damaged("the WebP is truncated: it has ", bytes.size(), " of ",
                   promised, " bytes; copy or write it again");
  const WebPData data = {bytes.data(), bytes.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> file(
      WebPDemux(&data), WebPDemuxDelete);
  WebPIterator frame;
  if (file == nullptr || WebPDemuxGetFrame(file.get(), 1, &frame) == 0)
    return DamagedWebp("header is");

  Header header = {
      {static_cast<int>(WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_HEIGHT)),
       static_cast<int>(WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_WIDTH))}};
  if (options.apply_exif_orientation)
    header.orientation = OrientationOf(WebpChunk(file.get(), "EXIF"),
                                       WebpChunk(file.get(), "XMP "));
  ISOFEED_ASSIGN_OR_RETURN(const Box box, choose(header));
  const Box place = {
      frame.y_offset, frame.x_offset, {frame.height, frame.width}};
  if (place.bottom() > header.size.height || place.right() > header.size.width)
    return DamagedWebp("header is");

  // libwebp's own cropping would change the colours along the box's edge.
  const size_t size = Area(header.size) * 3;
  uint8_t* const canvas = buffer.Reserve(size);
  if (place.size != header.size) std::memset(canvas, 0, size);
  const size_t stride = size_t{3} * header.size.width;
  const size_t corner = place.top * stride + size_t{3} * place.left;
  WebPDecoderConfig config;
  if (WebPInitDecoderConfig(&config) == 0)
    return Refused(
        "libwebp is not the version that isofeed was built with; "
        "build isofeed again");
  config.output.colorspace = MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {canvas + corner, static_cast<int>(stride),
                          size - corner};
  const VP8StatusCode status =
      WebPDecode(frame.fragment.bytes, frame.fragment.size, &config);
  // That is not the record's fault, so it must not be masked.
  if (status == VP8_STATUS_OUT_OF_MEMORY)
    return absl::ResourceExhaustedError("out of memory in the WebP decoder");
  if (status != VP8_STATUS_OK || config.output.width != frame.width ||
      config.output.height != frame.height)
    return DamagedWebp("pixels are");
  return Pixels::Packed(canvas, header.size, 3).Crop(box);
}

}  // namespace isofeed::internal::image
