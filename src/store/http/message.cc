#include "src/store/http/message.h"

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace isofeed::internal::http {

ContentRange ContentRangeOf(const Reply& reply) {
  ContentRange range;
  uint64_t total = 0;
  // Some servers send a range with the code 200, so the header decides.
  const std::string header = reply.Header("content-range");
  absl::string_view text = header;
  if (absl::ConsumePrefix(&text, "bytes ")) {
    range.partial = true;
    const bool has_first =
        absl::SimpleAtoi(text.substr(0, text.find('-')), &range.first);
    if ((has_first || !reply.ok()) &&
        absl::SimpleAtoi(text.substr(text.find('/') + 1), &total))
      range.total = total;
  } else if (reply.code == 200 &&
             absl::SimpleAtoi(reply.Header("content-length"), &total)) {
    range.total = total;
  }
  return range;
}

}  // namespace isofeed::internal::http
