#include "tests/support/batches.h"

#include <cstring>
#include <ostream>
#include <stdexcept>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace isofeed {

namespace {

std::string CellOf(const Batch& batch, size_t feature, size_t row) {
  const Tensor& tensor = batch[feature];
  size_t unit = SizeOf(tensor.dtype);
  for (size_t i = 1; i < tensor.shape.size(); ++i) unit *= tensor.shape[i];
  const size_t begin = tensor.offsets != nullptr ? tensor.offsets[row] : row;
  const size_t end =
      tensor.offsets != nullptr ? tensor.offsets[row + 1] : row + 1;
  return {static_cast<const char*>(tensor.data) + begin * unit,
          (end - begin) * unit};
}

void AddRows(const Batch& batch, const std::vector<std::string>& names,
             SeenStep& step) {
  step.position = {batch.epoch(), batch.step()};
  const size_t first = step.rows.size();
  for (size_t row = 0; row < batch.rows(); ++row) {
    SeenRow& seen = step.rows.emplace_back();
    seen.valid = batch.mask().values<bool>()[row];
    for (size_t feature = 0; feature < batch.schema().size(); ++feature)
      seen.cells.push_back(CellOf(batch, feature, row));
  }
  for (const RecordRef& record : batch.records()) {
    std::string& text =
        step.rows.at(first + record.row - batch.first_row()).records;
    absl::StrAppend(&text, text.empty() ? "" : " ",
                    Describe(names[record.source], record));
  }
}

}  // namespace

void PrintTo(const SeenStep& step, std::ostream* out) {
  *out << "epoch " << step.position.epoch << " step " << step.position.step;
  for (const SeenRow& row : step.rows) {
    *out << "\n  " << (row.valid ? "" : "masked ") << row.records;
    for (const std::string& cell : row.cells)
      *out << " | " << absl::BytesToHexString(cell.substr(0, 24));
  }
}

std::string Describe(const std::string& source, const RecordRef& record) {
  return absl::StrCat(source, ":", record.record, ":", record.pass,
                      record.length == 0 ? ""
                                         : absl::StrCat(":", record.offset, ":",
                                                        record.length));
}

SeenSteps Drain(Iterator& iterator, uint64_t most, ChecksumLog* log) {
  SeenSteps steps;
  while (steps.size() < most) {
    const std::vector<Batch> batches = iterator.NextAll().value();
    if (batches.empty()) break;
    steps.emplace_back();
    for (const Batch& batch : batches) {
      AddRows(batch, iterator.source_names(), steps.back());
      if (log != nullptr && !log->Add(batch).ok())
        throw std::runtime_error("a batch could not be logged");
    }
  }
  return steps;
}

SeenSteps Drain(const Dataset& dataset, const IterateOptions& options) {
  Iterator iterator = dataset.Iterate(options).value();
  return Drain(iterator);
}

SeenSteps DrainSeparately(const Dataset& dataset, IterateOptions options) {
  options.replica.index = 0;
  SeenSteps steps = Drain(dataset, options);
  while (++options.replica.index < options.replica.count) {
    const SeenSteps own = Drain(dataset, options);
    if (own.size() != steps.size())
      throw std::logic_error("the replicas took different numbers of steps");
    for (size_t i = 0; i < own.size(); ++i)
      steps[i].rows.insert(steps[i].rows.end(), own[i].rows.begin(),
                           own[i].rows.end());
  }
  return steps;
}

std::vector<int64_t> ValuesOf(const SeenSteps& steps) {
  std::vector<int64_t> values;
  for (const SeenStep& step : steps) {
    for (const SeenRow& row : step.rows) {
      if (row.cells.at(0).size() != sizeof(int64_t))
        throw std::logic_error("the first feature is not one int64");
      if (row.valid)
        std::memcpy(&values.emplace_back(), row.cells[0].data(),
                    sizeof(int64_t));
    }
  }
  return values;
}

std::string FailureOf(const Dataset& dataset, const IterateOptions& options) {
  try {
    Drain(dataset, options);
  } catch (const absl::BadStatusOrAccess& error) {
    return std::string(error.status().message());
  }
  return "OK";
}

}  // namespace isofeed
