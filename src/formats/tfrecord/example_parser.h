#ifndef ISOFEED_SRC_FORMATS_TFRECORD_EXAMPLE_PARSER_H_
#define ISOFEED_SRC_FORMATS_TFRECORD_EXAMPLE_PARSER_H_

#include <string_view>
#include <vector>

#include "src/formats/tfrecord/example_schema.h"
#include "src/formats/tfrecord/key_table.h"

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
  const std::vector<ExampleColumn> columns_;
  KeyTable keys_;
  std::vector<size_t> key_of_column_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TFRECORD_EXAMPLE_PARSER_H_
