#include "tests/property/sequence_model.h"

#include <algorithm>
#include <utility>

namespace isofeed::model {

namespace {

std::vector<int64_t> InZigzag(const std::vector<int64_t>& values,
                              size_t parts) {
  const size_t chunk = values.size() / (2 * parts);
  std::vector<int64_t> out;
  for (size_t part = 0; part < parts; ++part) {
    for (const size_t index : {part, 2 * parts - 1 - part})
      out.insert(out.end(), values.begin() + index * chunk,
                 values.begin() + (index + 1) * chunk);
  }
  return out;
}

// Places in the input.
using Members = std::vector<size_t>;

bool Fits(const Members& batch, const List& list, uint64_t budget,
          const BatchByLengthOptions& options) {
  size_t sum = 0;
  size_t longest = 0;
  for (const size_t place : batch) {
    const size_t length = std::max<size_t>(list.rows[place].tokens.size(), 1);
    sum += length;
    longest = std::max(longest, length);
  }
  while (longest % options.multiple != 0) ++longest;
  return batch.size() <= *options.max_rows &&
         (options.ragged ? sum : longest * batch.size()) <= budget;
}

template <typename Test>
void EvenOut(std::vector<Members>& held, const Test& fits) {
  const auto rows_before = [&](size_t batch) {
    size_t rows = 0;
    for (size_t i = 0; i < batch; ++i) rows += held[i].size();
    return rows;
  };
  const size_t mean = rows_before(held.size()) / held.size();
  for (size_t batch = held.size() - 1; batch > 0; --batch) {
    while (held[batch].size() < mean && rows_before(batch) > mean * batch) {
      size_t giver = batch - 1;
      while (held[giver].empty()) --giver;
      Members larger = held[batch];
      larger.insert(larger.begin(), held[giver].back());
      if (!fits(larger)) break;
      held[batch] = larger;
      held[giver].pop_back();
    }
  }
}

}  // namespace

Model Windows(const std::vector<int32_t>& tokens,
              const TokensOptions& options) {
  return [=](Visit visit) {
    List out;
    for (size_t start = 0;
         start + options.length + (options.labels ? 1 : 0) <= tokens.size();
         start += options.stride.value_or(options.length)) {
      Element row = {
          {{options.name, {.record = out.rows.size(), .pass = visit.pass}}}};
      for (size_t at = start; at < start + options.length; ++at) {
        if (at == start || tokens[at - 1] == options.end_of_document)
          row.segments.push_back({0, std::nullopt, options.name});
        ++row.segments.back().length;
        row.tokens.push_back(tokens[at]);
      }
      if (options.labels && row.tokens.back() != options.end_of_document)
        row.segments.back().next = tokens[start + options.length];
      out.rows.push_back(row);
    }
    return out;
  };
}

TrainerRow::TrainerRow(const Element& row, size_t length,
                       const PackOptions& options,
                       const std::vector<std::string>& source_names) {
  const int32_t ignored = options.labels.value_or(LabelOptions{}).ignore_value;
  size_t at = 0;
  int64_t id = 0;
  for (const Segment& segment : row.segments) {
    ++id;
    for (size_t i = 0; i < segment.length; ++i, ++at) {
      values["tokens"].push_back(row.tokens[at]);
      values["labels"].push_back(i + 1 < segment.length
                                     ? row.tokens[at + 1]
                                     : segment.next.value_or(ignored));
      values["segment_ids"].push_back(id);
      values["positions"].push_back(i);
      values["token_mask"].push_back(1);
      values["source_ids"].push_back(
          std::ranges::find(source_names, segment.source) -
          source_names.begin());
    }
  }
  values["tokens"].resize(
      length, options.pad_values.empty() ? 0 : options.pad_values[0]);
  values["labels"].resize(length, ignored);
  values["source_ids"].resize(length, -1);
  for (const char* name : {"segment_ids", "positions", "token_mask"})
    values[name].resize(length, 0);
  if (options.context_parallel && options.context_parallel->zigzag) {
    for (auto& [name, list] : values)
      list = InZigzag(list, options.context_parallel->parts);
  }

  values["source_id"] = {values["source_ids"][0]};
  std::vector<int64_t>& lengths = values["segment_lengths"];
  for (const Segment& segment : row.segments) lengths.push_back(segment.length);
  if (at > 0 && at < length) lengths.push_back(length - at);
}

std::string TrainerRow::Bytes(const Feature& feature) const {
  std::string bytes;
  for (const int64_t value : values.at(feature.name))
    bytes += BytesOf<int64_t>({value}).substr(0, SizeOf(feature.dtype));
  return bytes;
}

SeenSteps BudgetBatches(const List& list, uint64_t epoch, uint64_t budget,
                        const BatchByLengthOptions& options) {
  const auto fits = [&](const Members& batch) {
    return Fits(batch, list, budget, options);
  };
  std::vector<Members> delivered, held;
  for (size_t begin = 0;
       begin + (list.endless ? *options.window : 1) <= list.rows.size();
       begin += *options.window) {
    Members window;
    for (size_t i = begin;
         i < std::min(begin + *options.window, list.rows.size()); ++i)
      window.push_back(i);
    std::ranges::stable_sort(window, std::greater(), [&](size_t place) {
      return list.rows[place].tokens.size();
    });
    for (const size_t place : window) {
      if (held.empty()) held.emplace_back();
      held.back().push_back(place);
      if (fits(held.back())) continue;
      held.back().pop_back();
      held.push_back({place});
    }
    const auto ready = held.end() - std::min<size_t>(held.size(), 4);
    std::stable_sort(held.begin(), ready, [&](const auto& a, const auto& b) {
      return std::max(a[0] + 1, begin) < std::max(b[0] + 1, begin);
    });
    delivered.insert(delivered.end(), held.begin(), ready);
    held.erase(held.begin(), ready);
  }
  if (!list.endless && !held.empty()) {
    EvenOut(held, fits);
    delivered.insert(delivered.end(), held.begin(), held.end());
  }

  SeenSteps steps;
  for (const Members& members : delivered) {
    List batch;
    for (const size_t place : members) batch.rows.push_back(list.rows[place]);
    steps.push_back(
        Batches(batch, epoch,
                {.batch_sizes = {members.size()}, .multiple = options.multiple},
                !options.ragged)[0]);
    steps.back().position.step = steps.size() - 1;
  }
  return steps;
}

}  // namespace isofeed::model
