#include "src/replay/stored_strings.h"

#include <memory>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "google/protobuf/descriptor.h"
#include "src/base/utf8_character.h"

namespace isofeed::internal {

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// No path can hold a zero byte.
constexpr absl::string_view kEscapedMark("\0escaped:", 9);

std::string EscapedIfNotUtf8(const std::string& text) {
  std::string_view rest = text;
  while (!rest.empty() && Utf8CharacterBytes(rest) > 0)
    rest.remove_prefix(Utf8CharacterBytes(rest));
  return rest.empty() && !absl::StartsWith(text, kEscapedMark)
             ? text
             : absl::StrCat(kEscapedMark, absl::CEscape(text));
}

std::string UnescapedIfMarked(const std::string& text) {
  absl::string_view rest = text;
  std::string plain;
  return absl::ConsumePrefix(&rest, kEscapedMark) &&
                 absl::CUnescape(rest, &plain)
             ? plain
             : text;
}

void RewriteStrings(Message& message,
                    std::string (*rewrite)(const std::string&)) {
  const auto& access = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool nested = field->type() == FieldDescriptor::TYPE_MESSAGE;
    if (!nested && field->type() != FieldDescriptor::TYPE_STRING) continue;
    if (field->is_repeated()) {
      for (int i = 0; i < access.FieldSize(message, field); ++i) {
        if (nested) {
          RewriteStrings(*access.MutableRepeatedMessage(&message, field, i),
                         rewrite);
        } else {
          access.SetRepeatedString(
              &message, field, i,
              rewrite(access.GetRepeatedString(message, field, i)));
        }
      }
    } else if (nested) {
      RewriteStrings(*access.MutableMessage(&message, field), rewrite);
    } else {
      access.SetString(&message, field,
                       rewrite(access.GetString(message, field)));
    }
  }
}

}  // namespace

void AppendStored(const Message& message, std::string& bytes) {
  const std::unique_ptr<Message> escaped(message.New());
  escaped->CopyFrom(message);
  RewriteStrings(*escaped, EscapedIfNotUtf8);
  escaped->AppendToString(&bytes);
}

bool ParseStored(const std::string& bytes, Message& message) {
  if (!message.ParseFromString(bytes)) return false;
  RewriteStrings(message, UnescapedIfMarked);
  return true;
}

}  // namespace isofeed::internal
