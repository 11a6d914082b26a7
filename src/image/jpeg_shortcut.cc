#include "src/image/jpeg_shortcut.h"

#include <algorithm>
#include <numeric>

// It declares the table of functions through which libjpeg calls its Huffman
// decoder. Not every distribution installs it.
#if __has_include(<jpegint.h>)
#include <jpegint.h>
#define ISOFEED_HAS_JPEGINT 1
#else
#define ISOFEED_HAS_JPEGINT 0
#endif

namespace isofeed::internal::image {

bool JpegShortcut::Suits(const jpeg_decompress_struct& info) {
  return ISOFEED_HAS_JPEGINT && !info.progressive_mode && !info.arith_code &&
         info.restart_interval == 0 &&
         info.comps_in_scan == info.num_components &&
         info.data_precision == 8 && info.Ss == 0 && info.Se == DCTSIZE2 - 1;
}

HuffmanSpec SpecOf(const JHUFF_TBL& table) {
  HuffmanSpec spec;
  std::copy_n(table.bits + 1, spec.counts.size(), spec.counts.begin());
  std::copy_n(table.huffval,
              std::accumulate(spec.counts.begin(), spec.counts.end(), 0),
              spec.symbols.begin());
  return spec;
}

const HuffmanTable* JpegShortcut::Table(int slot, const JHUFF_TBL& source) {
  memory_.tables[slot].Build(SpecOf(source),
                             /*with_leaps=*/slot >= NUM_HUFF_TBLS);
  return &memory_.tables[slot];
}

void JpegShortcut::Install(jpeg_decompress_struct& info, JDIMENSION left,
                           JDIMENSION width) {
  memory_.tables.resize(2 * NUM_HUFF_TBLS);
  for (int i = 0; i < info.comps_in_scan; ++i) {
    const int dc = info.cur_comp_info[i]->dc_tbl_no;
    const int ac = info.cur_comp_info[i]->ac_tbl_no;
    components_[i] = {Table(dc, *info.dc_huff_tbl_ptrs[dc]),
                      Table(NUM_HUFF_TBLS + ac, *info.ac_huff_tbl_ptrs[ac]), 0};
  }
  const JDIMENSION mcu_width =
      DCTSIZE * (info.comps_in_scan == 1 ? 1 : info.max_h_samp_factor);
  begin_ = left / mcu_width;
  end_ = (left + width + mcu_width - 1) / mcu_width;
  scan_.Start({info.src->next_input_byte, info.src->bytes_in_buffer},
              memory_.scan);

  hook_ = {*info.src, this};
  info.src = &hook_.base;
#if ISOFEED_HAS_JPEGINT
  info.entropy->decode_mcu = ReadMcu;
#endif
}

boolean JpegShortcut::ReadMcu(j_decompress_ptr info, JBLOCKROW* blocks) {
  JpegShortcut& self = *reinterpret_cast<Hook*>(info->src)->self;
  const bool in_crop = blocks != nullptr && self.column_ >= self.begin_ &&
                       self.column_ < self.end_;
  if (++self.column_ == info->MCUs_per_row) self.column_ = 0;
  static_assert(D_MAX_BLOCKS_IN_MCU <= JpegScan::kMaxBlocks);
  JpegScan::Block mcu[D_MAX_BLOCKS_IN_MCU];
  const size_t count = info->blocks_in_MCU;
  for (size_t i = 0; i < count; ++i) {
    const int component = info->MCU_membership[i];
    const bool needed =
        in_crop && info->cur_comp_info[component]->component_needed;
    mcu[i] = {&self.components_[component], needed ? *blocks[i] : nullptr};
  }
  if (!self.scan_.Read({mcu, count})) ERREXIT(info, JERR_INPUT_EOF);
  return TRUE;
}

}  // namespace isofeed::internal::image
