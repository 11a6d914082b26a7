#include "src/image/jpeg_decoder.h"

#include <algorithm>
#include <csetjmp>
#include <string>

#include "absl/strings/strip.h"
#include "src/base/status.h"
#include "src/image/color.h"
#include "src/image/jpeg_shortcut.h"
#include "src/image/libjpeg.h"
#include "src/image/orientation.h"

namespace isofeed::internal::image {

namespace {

// One image's decoder. It is never reused, because libjpeg would lend one
// file's tables to a later file that lacks them.
class JpegReader {
 public:
  JpegReader() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = OnError;
    errors_.emit_message = OnMessage;
    progress_.progress_monitor = OnProgress;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&info_); }

  absl::StatusOr<Header> ReadHeader(Encoded bytes, bool with_orientation) {
    ISOFEED_RETURN_IF_ERROR(Call([&] {
      jpeg_create_decompress(&info_);
      info_.progress = &progress_;
      jpeg_mem_src(&info_, bytes.data(), bytes.size());
      if (with_orientation) jpeg_save_markers(&info_, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&info_, TRUE);
    }));
    return Header{{static_cast<int>(info_.image_height),
                   static_cast<int>(info_.image_width)},
                  Orientation()};
  }

  // What can be told without decoding, and so whatever the crop.
  absl::Status CheckScans() const {
    if (info_.arith_code) {  // Only some builds of libjpeg-turbo read it.
      return Damaged(
          "the JPEG uses arithmetic coding, which is not supported; convert it "
          "with jpegtran");
    }
    const absl::string_view data = Unread();
    uint64_t blocks = 0;
    for (int i = 0; i < info_.num_components; ++i) {
      blocks += uint64_t{info_.comp_info[i].width_in_blocks} *
                info_.comp_info[i].height_in_blocks;
    }
    // A block takes a bit or more, so a tiny file cannot claim much memory.
    if (blocks / 8 > data.size()) {
      return Damaged("the JPEG is truncated: ", data.size(),
                     " bytes cannot hold its ", blocks, " blocks");
    }
    return absl::OkStatus();
  }

  // Call it after ReadHeader.
  bool HasEndMark() const {
    return Unread().rfind("\xFF\xD9") != absl::string_view::npos;
  }

  // Makes the end of the bytes stand for the end mark.
  void SupplyEndMark() { supplies_end_mark_ = true; }

  // Reads to the last pixel, and fails if any data is missing on the way.
  absl::Status CheckWhole(Buffer& buffer) {
    const Box last = {static_cast<int>(info_.image_height) - 1, 0, {1, 1}};
    ISOFEED_RETURN_IF_ERROR(
        ReadBox(last, /*grayscale=*/false, buffer).status());
    for (int i = 0; i < info_.num_components; ++i) {
      // A component gets its table with its first scan. In a progressive file,
      // coef_bits says how many bits each coefficient still lacks.
      if (info_.comp_info[i].quant_table == nullptr ||
          (info_.progressive_mode &&
           std::count(info_.coef_bits[i], info_.coef_bits[i] + DCTSIZE2, 0) !=
               DCTSIZE2))
        return Damaged("the JPEG lacks a scan");
    }
    return absl::OkStatus();
  }

  bool SuitsShortcut() const { return JpegShortcut::Suits(info_); }

  // Fills in all but the header, or returns false for another kind of file.
  bool Describe(SequentialJpeg& jpeg) const {
    const bool gray = info_.jpeg_color_space == JCS_GRAYSCALE;
    if ((!gray && info_.jpeg_color_space != JCS_YCbCr) ||
        info_.progressive_mode || info_.data_precision != 8 ||
        info_.comps_in_scan != info_.num_components || info_.Ss != 0 ||
        info_.Se != DCTSIZE2 - 1 || info_.Ah != 0 || info_.Al != 0)
      return false;
    jpeg.components = info_.num_components;
    // The scan of a single component has one block in each MCU.
    jpeg.down = gray ? 1 : info_.comp_info[0].v_samp_factor;
    jpeg.across = gray ? 1 : info_.comp_info[0].h_samp_factor;
    jpeg.restart_interval = static_cast<int>(info_.restart_interval);
    jpeg.scan = {info_.src->next_input_byte, info_.src->bytes_in_buffer};
    const auto find = [](const auto& tables, unsigned number) {
      return number < std::size(tables) ? tables[number] : nullptr;
    };
    for (int i = 0; i < jpeg.components; ++i) {
      const jpeg_component_info& own = info_.comp_info[i];
      const JQUANT_TBL* steps = find(info_.quant_tbl_ptrs, own.quant_tbl_no);
      const JHUFF_TBL* dc = find(info_.dc_huff_tbl_ptrs, own.dc_tbl_no);
      const JHUFF_TBL* ac = find(info_.ac_huff_tbl_ptrs, own.ac_tbl_no);
      if (steps == nullptr || dc == nullptr || ac == nullptr ||
          info_.cur_comp_info[i] != &own ||
          (i > 0 && own.h_samp_factor * own.v_samp_factor != 1))
        return false;
      std::copy_n(steps->quantval, DCTSIZE2, jpeg.quantizers[i].begin());
      jpeg.dc_tables[i] = SpecOf(*dc);
      jpeg.ac_tables[i] = SpecOf(*ac);
    }
    return true;
  }

  absl::StatusOr<Pixels> ReadBox(const Box& box, bool grayscale, Buffer& buffer,
                                 JpegShortcut* shortcut = nullptr) {
    const bool cmyk = info_.num_components == 4;
    info_.out_color_space = cmyk        ? JCS_CMYK
                            : grayscale ? JCS_GRAYSCALE
                                        : JCS_EXT_RGB;
    // The fast and float transforms differ between CPUs.
    info_.dct_method = JDCT_ISLOW;
    // Smoothing of unfinished progressive files would depend on the crop.
    info_.do_block_smoothing = FALSE;

    // Upsampling takes the crop's edges for the image's, so they must lie two
    // chroma samples beyond the box.
    const int margin =
        info_.max_h_samp_factor > 1 ? 2 * info_.max_h_samp_factor : 0;
    JDIMENSION left = std::max(0, box.left - margin);
    JDIMENSION width =
        std::min<JDIMENSION>(box.right() + margin, info_.image_width) - left;
    ISOFEED_RETURN_IF_ERROR(Call([&] {
      jpeg_start_decompress(&info_);
      jpeg_crop_scanline(&info_, &left, &width);
    }));
    if (shortcut != nullptr) shortcut->Install(info_, left, width);

    // On aligned rows libjpeg-turbo's stores bypass the cache, which the next
    // step would have to refill. Odd addresses rule that out.
    const size_t stride =
        (size_t{width} * info_.output_components + 1) & ~size_t{1};
    uint8_t* const rows = buffer.Reserve(stride * box.size.height + 1) + 1;
    ISOFEED_RETURN_IF_ERROR(Call([&] { ReadRows(box, rows, stride); }));

    for (int y = 0; cmyk && y < box.size.height; ++y) {
      uint8_t* const row = rows + y * stride;
      CmykToRgb(row, width, row);
      if (grayscale) RgbToGray(row, width, row);
    }
    const int channels = grayscale ? 1 : 3;
    return Pixels{rows + size_t{box.left - left} * channels,
                  static_cast<ptrdiff_t>(stride), box.size, channels};
  }

 private:
  // libjpeg reports errors by a long jump, so `calls` must hold nothing that
  // has a destructor.
  template <typename Calls>
  absl::Status Call(const Calls& calls) {
    if (setjmp(jump_) != 0) return LastError();
    calls();
    return absl::OkStatus();
  }

  absl::Status LastError() {
    if (info_.input_scan_number > kMaxJpegScans) {
      return Damaged("the JPEG has more than ", kMaxJpegScans,
                     " scans; convert it with jpegtran");
    }
    // Not the record's fault, so it must not be masked.
    if (errors_.msg_code == JERR_OUT_OF_MEMORY)
      return absl::ResourceExhaustedError("out of memory in the JPEG decoder");
    char message[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), message);
    return Damaged("cannot decode the JPEG: ", message);
  }

  // Rows above the box are only entropy-decoded, and rows below it not at all.
  void ReadRows(const Box& box, uint8_t* rows, size_t stride) {
    if (box.top > 0) jpeg_skip_scanlines(&info_, box.top);
    constexpr int kBand = 16;
    for (int y = 0; y < box.size.height;) {
      const int count = std::min(kBand, box.size.height - y);
      JSAMPROW band[kBand];
      for (int i = 0; i < count; ++i) band[i] = rows + (y + i) * stride;
      const JDIMENSION read = jpeg_read_scanlines(&info_, band, count);
      if (read == 0) ERREXIT(&info_, JERR_INPUT_EOF);
      y += static_cast<int>(read);
    }
  }

  absl::string_view Unread() const {
    return {reinterpret_cast<const char*>(info_.src->next_input_byte),
            info_.src->bytes_in_buffer};
  }

  // As in Pillow, EXIF segments are joined, and the last XMP segment counts.
  int Orientation() const {
    constexpr char kXmpPrefix[] = "http://ns.adobe.com/xap/1.0/";
    std::string exif;
    absl::string_view xmp;
    for (auto* marker = info_.marker_list; marker != nullptr;
         marker = marker->next) {
      absl::string_view data(reinterpret_cast<const char*>(marker->data),
                             marker->data_length);
      if (absl::ConsumePrefix(&data, kExifPrefix)) {
        absl::StrAppend(&exif, data);
      } else if (absl::ConsumePrefix(&data, {kXmpPrefix, sizeof(kXmpPrefix)})) {
        xmp = data;
      }
    }
    return OrientationOf(exif, xmp);
  }

  [[noreturn]] static void OnError(j_common_ptr info) {
    std::longjmp(static_cast<JpegReader*>(info->client_data)->jump_, 1);
  }

  // After most warnings libjpeg would make up pixels. These few are common in
  // sound files.
  static void OnMessage(j_common_ptr info, int level) {
    const int code = info->err->msg_code;
    const bool harmless =
        code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
        code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL ||
        (code == JWRN_JPEG_EOF &&
         static_cast<JpegReader*>(info->client_data)->supplies_end_mark_);
    if (level < 0 && !harmless) OnError(info);
  }

  static void OnProgress(j_common_ptr info) {
    if (static_cast<JpegReader*>(info->client_data)->info_.input_scan_number >
        kMaxJpegScans)
      OnError(info);
  }

  jpeg_decompress_struct info_ = {};
  jpeg_error_mgr errors_ = {};
  jpeg_progress_mgr progress_ = {};
  std::jmp_buf jump_;
  bool supplies_end_mark_ = false;
};

absl::StatusOr<bool> IsWholeJpeg(Encoded bytes, Buffer& buffer) {
  JpegReader reader;
  absl::Status status =
      reader.ReadHeader(bytes, /*with_orientation=*/false).status();
  reader.SupplyEndMark();
  if (status.ok()) status = reader.CheckWhole(buffer);
  if (!status.ok() && !absl::IsDataLoss(status)) return status;
  return status.ok();
}

// Tells a JPEG that lacks only its end mark from a truncated one.
//
// Zeros are valid codes, so a truncated file that was padded with zeros would
// decode. Sound data can end in zeros too, and a few are let through. A longer
// run is taken for data only if the image ends exactly where the run does.
absl::Status CheckUnmarkedJpeg(Encoded bytes, Buffer& buffer) {
  constexpr size_t kMostZeros = 8;
  size_t end = bytes.size();
  while (bytes[end - 1] == 0) --end;
  ISOFEED_ASSIGN_OR_RETURN(
      bool whole, IsWholeJpeg(bytes.subspan(0, end + kMostZeros), buffer));
  if (!whole && end + kMostZeros < bytes.size()) {
    ISOFEED_ASSIGN_OR_RETURN(
        const bool padded, IsWholeJpeg(bytes.first(bytes.size() - 1), buffer));
    if (!padded) {
      ISOFEED_ASSIGN_OR_RETURN(whole, IsWholeJpeg(bytes, buffer));
    }
  }
  if (whole) return absl::OkStatus();
  return Damaged(
      "the JPEG is truncated: it has no end marker, and not all of its pixels");
}

}  // namespace

absl::StatusOr<Pixels> DecodeJpeg(Encoded bytes, const ImageOptions& options,
                                  ChooseBox choose, DecodeMemory& memory) {
  JpegReader reader;
  ISOFEED_ASSIGN_OR_RETURN(
      const Header header,
      reader.ReadHeader(bytes, options.apply_exif_orientation));
  ISOFEED_ASSIGN_OR_RETURN(const Box box, choose(header));
  ISOFEED_RETURN_IF_ERROR(reader.CheckScans());

  if (!reader.HasEndMark()) {
    ISOFEED_RETURN_IF_ERROR(CheckUnmarkedJpeg(bytes, memory.pixels));
    reader.SupplyEndMark();
  } else if (bytes.size() >= kShortcutBytes) {
    if (const auto pixels =
            DecodeJpegByShortcut(bytes, box, options.grayscale, memory))
      return *pixels;
  }
  return reader.ReadBox(box, options.grayscale, memory.pixels);
}

std::optional<Pixels> DecodeJpegByShortcut(Encoded bytes, const Box& box,
                                           bool grayscale,
                                           DecodeMemory& memory) {
  JpegShortcut shortcut(memory);
  JpegReader reader;
  if (!reader.ReadHeader(bytes, /*with_orientation=*/false).ok() ||
      !reader.SuitsShortcut())
    return std::nullopt;
  const auto pixels = reader.ReadBox(box, grayscale, memory.pixels, &shortcut);
  if (!pixels.ok()) return std::nullopt;
  return *pixels;
}

std::optional<SequentialJpeg> ReadSequentialJpeg(Encoded bytes,
                                                 bool with_orientation) {
  // libjpeg-turbo passes over stray bytes after the first marker, but Decode
  // does not take such a file for a JPEG.
  if (bytes.size() < 3 || bytes[2] != 0xFF) return std::nullopt;
  JpegReader reader;
  const auto header = reader.ReadHeader(bytes, with_orientation);
  SequentialJpeg jpeg;
  if (!header.ok() || !reader.CheckScans().ok() || !reader.Describe(jpeg))
    return std::nullopt;
  jpeg.header = *header;
  return jpeg;
}

}  // namespace isofeed::internal::image
