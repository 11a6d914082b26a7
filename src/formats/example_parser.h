#ifndef ISOFEED_FORMATS_EXAMPLE_PARSER_H_
#define ISOFEED_FORMATS_EXAMPLE_PARSER_H_

#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "src/formats/example_schema.h"

namespace isofeed::internal {

// Parses Examples and SequenceExamples straight into rows. Thread-safe.
class ExampleParser {
 public:
  explicit ExampleParser(std::vector<ExampleColumn> columns);
  ExampleParser(const ExampleParser&) = delete;
  ExampleParser& operator=(const ExampleParser&) = delete;

  // Cells may borrow from `example`. Every error is a maskable one.
  absl::Status Parse(std::string_view example, size_t row, RowSink& sink) const;

 private:
  static constexpr size_t kUnwanted = SIZE_MAX;

  size_t FindKey(std::string_view key) const;

  const std::vector<ExampleColumn> columns_;
  // The distinct keys, and each column's place among them.
  std::vector<std::string_view> keys_;
  std::vector<size_t> key_of_column_;
  absl::flat_hash_map<std::string_view, size_t> key_numbers_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_FORMATS_EXAMPLE_PARSER_H_
