#ifndef ISOFEED_SRC_FORMATS_ARRAYS_PYTHON_LITERAL_H_
#define ISOFEED_SRC_FORMATS_ARRAYS_PYTHON_LITERAL_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isofeed::internal {

// The few kinds of Python literal that NumPy writes.
struct PythonLiteral {
  enum class Kind { kString, kInteger, kBool, kSequence, kDict };

  // A dict's value for a key, or null.
  const PythonLiteral* Find(std::string_view key) const;

  Kind kind = Kind::kString;
  std::string text;
  // Never negative. A bool is 0 or 1.
  int64_t number = 0;
  // A dict's keys and values alternate.
  std::vector<PythonLiteral> items;
};

std::optional<PythonLiteral> ParsePythonLiteral(std::string_view text);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_ARRAYS_PYTHON_LITERAL_H_
