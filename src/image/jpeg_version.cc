#include "src/image/jpeg_version.h"

#include <link.h>

#include <cstdint>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "src/image/libjpeg.h"

namespace isofeed::internal::image {

namespace {

// The loaded segment, of this program or of a library, that holds `address`.
absl::string_view SegmentHolding(const char* address) {
  absl::string_view found(address, 0);
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* result) {
        auto& segment = *static_cast<absl::string_view*>(result);
        for (const auto& header :
             absl::MakeConstSpan(object->dlpi_phdr, object->dlpi_phnum)) {
          const uintptr_t offset = reinterpret_cast<uintptr_t>(segment.data()) -
                                   (object->dlpi_addr + header.p_vaddr);
          if (header.p_type == PT_LOAD && offset < header.p_memsz) {
            segment =
                absl::string_view(segment.data() - offset, header.p_memsz);
            return 1;
          }
        }
        return 0;
      },
      &found);
  return found;
}

}  // namespace

// libjpeg-turbo has no call for its version, but puts a line that names it
// among its constants, where its error messages are too.
std::string JpegDecoderVersion() {
  constexpr absl::string_view kLabel = "libjpeg-turbo version ";
  jpeg_error_mgr errors;
  absl::string_view constants =
      SegmentHolding(jpeg_std_error(&errors)->jpeg_message_table[0]);
  if (constants.data() == SegmentHolding(kLabel.data()).data()) {
    // It is linked statically, and so is the library that the headers describe.
    constexpr int kVersion = LIBJPEG_TURBO_VERSION_NUMBER;
    return absl::StrCat("libjpeg-turbo ", kVersion / 1000000, ".",
                        kVersion / 1000 % 1000, ".", kVersion % 1000);
  }
  const size_t label = constants.find(kLabel);
  if (label == absl::string_view::npos) return "libjpeg of unknown version";
  constants.remove_prefix(label + kLabel.size());
  return absl::StrCat(
      "libjpeg-turbo ",
      constants.substr(0, constants.find_first_not_of("0123456789.")));
}

}  // namespace isofeed::internal::image
