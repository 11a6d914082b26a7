#include "tests/property/model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "src/rng/hash.h"
#include "tests/support/documents.h"

namespace isofeed::model {

namespace {

// Enough to cross the blocks that scanned stages work in.
constexpr size_t kEndlessRows = 2200;
constexpr size_t kMostRows = 7000;

// Hands out the rows of several inputs.
struct Readers {
  Readers(const std::vector<Model>& inputs, Visit visit) : next(inputs.size()) {
    for (const Model& input : inputs) lists.push_back(input(visit));
  }

  uint64_t Left(size_t i) const {
    return lists[i].endless ? kEndless : lists[i].rows.size() - next[i];
  }
  bool stopped() const { return out.endless; }

  void Give(size_t i) {
    out.endless |=
        next[i] == lists[i].rows.size() || out.rows.size() == kMostRows;
    if (!stopped()) out.rows.push_back(lists[i].rows[next[i]++]);
  }

  // A list that stopped short stands only for one that never ends.
  List Finish(bool endless) {
    if (stopped() != endless) throw TooLong();
    return std::move(out);
  }

  std::vector<List> lists;
  std::vector<size_t> next;
  List out;
};

// How many of the first `draws` go to each of the leaves [low, high).
void Share(const std::vector<uint64_t>& weights, uint64_t key, size_t low,
           size_t high, uint64_t draws, std::vector<uint64_t>& counts) {
  counts[low] = draws;
  if (high - low == 1) return;
  const size_t middle = (low + high) / 2;
  const __uint128_t left = std::reduce(&weights[low], &weights[middle]);
  const __uint128_t whole =
      std::reduce(weights.begin() + low, weights.begin() + high);
  const auto go_left = static_cast<uint64_t>(
      (draws * left + (DeriveKey(key, middle) * whole >> 64)) / whole);
  Share(weights, key, low, middle, go_left, counts);
  Share(weights, key, middle, high, draws - go_left, counts);
}

// Draws one segment of up to `most` rows. Returns false if no input is live.
bool MixSegment(Readers& readers, const std::vector<double>& weights,
                const SampleOptions& options, Visit visit, uint64_t segment,
                uint64_t most) {
  const uint64_t id = NamedId("sample_from_datasets " + options.name);
  std::vector<size_t> live;
  double largest = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0 ||
        (readers.Left(i) == 0 && !options.stop_on_empty_dataset))
      continue;
    live.push_back(i);
    largest = std::max(largest, weights[i]);
  }
  if (live.empty()) return false;
  std::vector<uint64_t> whole(live.size());
  for (size_t i = 0; i < live.size(); ++i)
    whole[i] = std::llround(weights[live[i]] / largest * 0x1p46);
  const auto counts = [&](uint64_t draws) {
    std::vector<uint64_t> result(live.size());
    Share(whole, DeriveKey(id, segment), 0, live.size(), draws, result);
    return result;
  };
  uint64_t size = 0;
  for (; size < kMostRows + 2 * options.window; ++size) {
    if (!std::ranges::equal(
            counts(size + 1), live,
            [&](uint64_t count, size_t i) { return count <= readers.Left(i); }))
      break;
  }
  for (uint64_t begin = 0; begin < std::min(size, most);
       begin += options.window) {
    const auto before = counts(begin);
    const auto after = counts(std::min(size, begin + options.window));
    std::vector<size_t> labels;
    for (size_t i = 0; i < live.size(); ++i)
      labels.insert(labels.end(), after[i] - before[i], live[i]);
    const Permutation order(labels.size(), DeriveKey(visit.Key(id), segment,
                                                     begin / options.window));
    for (size_t i = 0; i < labels.size() && begin + i < most; ++i)
      readers.Give(labels[order(i)]);
  }
  return true;
}

// Draws until the mixture has `end` rows. Returns false if it ends there.
bool MixPhaseByLength(Readers& readers, const std::vector<double>& weights,
                      bool stop_on_empty, uint64_t end) {
  std::vector<uint64_t> given(weights.size());
  const auto length = [&](size_t i) {
    return readers.lists[i].rows[readers.next[i]].tokens.size();
  };
  const auto middle_times_weight = [&](size_t i, size_t other) {
    return static_cast<__uint128_t>(2 * given[i] + length(i)) *
           std::llround(weights[other] / std::ranges::max(weights) * 0x1p46);
  };
  while (readers.out.rows.size() < end && !readers.stopped()) {
    std::optional<size_t> best;
    for (size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] == 0) continue;
      if (readers.Left(i) == 0 && stop_on_empty) return false;
      if (readers.Left(i) == 0) continue;
      // An endless input's next row is not known.
      if (readers.next[i] == readers.lists[i].rows.size())
        return readers.Give(i), false;
      if (!best ||
          middle_times_weight(i, *best) < middle_times_weight(*best, i))
        best = i;
    }
    if (!best) break;
    given[*best] += length(*best);
    readers.Give(*best);
  }
  return !readers.stopped();
}

List FinishMix(Readers& readers, const std::vector<double>& weights,
               const SampleOptions& options) {
  const std::vector<double>& last =
      options.phases.empty() ? weights : options.phases.back().weights;
  bool any = false;
  bool all = true;
  for (size_t i = 0; i < weights.size(); ++i) {
    any |= last[i] > 0 && readers.lists[i].endless;
    all &= (last[i] == 0 && weights[i] == 0) || readers.lists[i].endless;
  }
  return readers.Finish(options.stop_on_empty_dataset ? all : any);
}

void AddPart(const Element& document, size_t offset, size_t length,
             int64_t segment, Element& row) {
  row.pieces.insert(row.pieces.end(), document.pieces.begin(),
                    document.pieces.end());
  RecordRef& first =
      row.pieces[row.pieces.size() - document.pieces.size()].record;
  first.offset = offset;
  first.length = length;
  row.segments.push_back({length, std::nullopt, document.pieces[0].source});
  if (offset + length < document.tokens.size())
    row.segments.back().next = document.tokens[offset + length];
  for (size_t i = 0; i < length; ++i) {
    row.tokens.push_back(document.tokens[offset + i]);
    row.value += segment * static_cast<int64_t>(i);
  }
}

void BestFit(absl::Span<const Element> documents, size_t length,
             PackOptions::LongDocuments rule, List& out) {
  struct Item {
    const Element* document;
    size_t offset, length, bin;
  };
  std::vector<Item> items;
  for (const Element& document : documents) {
    size_t size = document.tokens.size();
    if (size > length && rule != PackOptions::LongDocuments::kSplit)
      size = rule == PackOptions::LongDocuments::kDrop ? 0 : length;
    for (size_t at = 0; at < size; at += length)
      items.push_back({&document, at, std::min(length, size - at), 0});
  }
  // (room, bin), with the one that was used last in front.
  std::vector<std::pair<size_t, size_t>> bins;
  for (size_t size = length; size > 0; --size) {
    for (Item& item : items) {
      if (item.length != size) continue;
      auto best = bins.emplace(bins.end(), length, bins.size());
      for (auto bin = bins.begin(); bin != bins.end(); ++bin) {
        if (bin->first >= size && bin->first < best->first) best = bin;
      }
      best->first -= size;
      item.bin = best->second;
      std::rotate(bins.begin(), best, best + 1);
      if (bins.back().first == length) bins.pop_back();
    }
  }
  std::vector<size_t> row_of(bins.size()), segments(bins.size());
  for (const Item& item : items) {
    if (segments[item.bin]++ == 0) {
      row_of[item.bin] = out.rows.size();
      out.rows.emplace_back();
    }
    AddPart(*item.document, item.offset, item.length, segments[item.bin],
            out.rows[row_of[item.bin]]);
  }
}

SeenRow RowOf(const Element& element, size_t padded_length, bool padded) {
  SeenRow row = {.valid = !element.pieces.empty()};
  for (const Piece& piece : element.pieces)
    row.records +=
        (row.records.empty() ? "" : " ") + Describe(piece.source, piece.record);
  std::vector<int32_t> tokens = element.tokens;
  if (padded) tokens.resize(padded_length, -1);
  row.cells = {BytesOf<int64_t>({element.value}), BytesOf(tokens)};
  if (padded)
    row.cells.push_back(
        BytesOf<int32_t>({static_cast<int32_t>(element.tokens.size())}));
  return row;
}

}  // namespace

uint64_t NamedId(const std::string& kind_and_name) {
  return DeriveKey(internal::HashName(kind_and_name), 0, 0);
}

uint64_t Identity(const Element& row) {
  using internal::Mix64;
  uint64_t hash = 0;
  for (const auto& [source, piece] : row.pieces) {
    hash = Mix64(Mix64(hash + internal::HashName(source) + piece.pass) +
                 piece.record);
    if (piece.length != 0)
      hash = Mix64(Mix64(hash + piece.offset) + piece.length);
  }
  return hash;
}

Model Source(const std::string& name, const std::vector<uint32_t>& lengths) {
  return [=](Visit visit) {
    List out;
    for (uint64_t record = 0; record < lengths.size(); ++record) {
      out.rows.push_back({{{name, {.record = record, .pass = visit.pass}}},
                          static_cast<int64_t>(record)});
      for (size_t i = 0; i < lengths[record]; ++i)
        out.rows.back().tokens.push_back(Documents::Token(record, i));
    }
    return out;
  };
}

Model EachRow(Model input,
              std::function<bool(Element&, uint64_t, Visit)> change) {
  return [input = std::move(input), change = std::move(change)](Visit visit) {
    List in = input(visit);
    List out = {.endless = in.endless};
    for (size_t i = 0; i < in.rows.size(); ++i) {
      if (change(in.rows[i], i, visit))
        out.rows.push_back(std::move(in.rows[i]));
    }
    if (out.endless && out.rows.empty()) throw TooLong();
    return out;
  };
}

Model Take(Model input, uint64_t count) {
  return [=, input = std::move(input)](Visit visit) {
    List list = input(visit);
    if (list.endless && list.rows.size() < count) throw TooLong();
    list.rows.resize(std::min(count, list.rows.size()));
    list.endless = false;
    return list;
  };
}

Model Shuffle(Model input, const ShuffleOptions& options) {
  return [=, input = std::move(input)](Visit visit) {
    List in = input(visit);
    const uint64_t size = in.rows.size();
    const uint64_t key = (options.fixed ? Visit{visit.seed, 0, 0} : visit)
                             .Key(NamedId("shuffle " + options.name));
    const uint64_t block = std::max<uint64_t>(options.block, 1);
    const Permutation blocks(size / block, key);
    std::vector<uint64_t> order;
    for (uint64_t i = 0; i < size / block * block; ++i)
      order.push_back(blocks(i / block) * block + i % block);
    const uint64_t tail =
        Rng(DeriveKey(key, 0, 2)).Below(size / block + 1) * block;
    for (uint64_t i = 0; i < size % block; ++i)
      order.insert(order.begin() + tail + i, size / block * block + i);

    List out;
    const uint64_t window = options.block == 0 ? 1 : options.window;
    for (uint64_t begin = 0; begin < size; begin += window) {
      const Permutation mixed(std::min(window, size - begin),
                              DeriveKey(key, begin / window, 1));
      for (uint64_t i = 0; i < mixed.size(); ++i)
        out.rows.push_back(std::move(in.rows[order[begin + mixed(i)]]));
    }
    return out;
  };
}

Model Repeat(Model input, uint64_t count) {
  return [=, input = std::move(input)](Visit visit) {
    List out;
    for (uint64_t i = 0; i < count && !out.endless; ++i) {
      Visit inner = visit;
      inner.round = visit.round.value_or(i);
      inner.pass =
          visit.pass * (count == kEndless ? 1'000'000'000'039 : count) + i;
      List pass = input(inner);
      if (pass.rows.empty() && count == kEndless) throw TooLong();
      std::move(pass.rows.begin(), pass.rows.end(),
                std::back_inserter(out.rows));
      out.endless =
          pass.endless ||
          (count == kEndless && (out.rows.size() >= kEndlessRows || i == 60));
      if (out.rows.size() > kMostRows) throw TooLong();
    }
    return out;
  };
}

Model RepeatEach(Model input, uint64_t count, uint64_t window) {
  return [=, input = std::move(input)](Visit visit) {
    const List in = input(visit);
    if (in.rows.size() * count > kMostRows && !in.endless) throw TooLong();
    List out = {.endless = in.endless};
    for (uint64_t start = 0;
         start < in.rows.size() && out.rows.size() <= kMostRows;
         start += window) {
      if (in.endless && start + window > in.rows.size()) break;
      for (uint64_t copy = 0; copy < count; ++copy) {
        for (uint64_t i = start; i < std::min(start + window, in.rows.size());
             ++i) {
          for (Piece& piece : out.rows.emplace_back(in.rows[i]).pieces)
            piece.record.pass = piece.record.pass * count + copy;
        }
      }
    }
    return out;
  };
}

Model Sample(Model input, bool by_class, uint64_t count,
             const std::string& name) {
  return [=, input = std::move(input)](Visit visit) {
    const List in = input(visit);
    std::vector<std::vector<Element>> groups(by_class ? 3 : 0);
    for (const Element& row : in.rows)
      (by_class ? groups[std::abs(row.value % 3)] : groups.emplace_back())
          .push_back(row);
    std::vector<double> weights;
    for (const auto& group : groups)
      weights.push_back(group.empty() ? 0
                                      : std::abs(group[0].value % 3) +
                                            (by_class ? 1 : 0));
    const double largest = std::ranges::max(weights);
    uint64_t total = 0;
    for (double& weight : weights)
      total += weight = std::ceil(weight / largest * 0x1p31);

    const uint64_t key = visit.Key(
        NamedId((by_class ? "sample_by_class " : "sample_by_weight ") + name));
    const uint64_t offset = Rng(DeriveKey(key, 0, 1)).Below(total);
    std::vector<Element> sorted;
    uint64_t end = 0;
    for (size_t g = 0; g < groups.size(); ++g) {
      end += weights[g];
      const uint64_t members = groups[g].size();
      const Permutation order(members, DeriveKey(key, g, 2));
      for (uint64_t turn = 0; sorted.size() < count &&
                              (sorted.size() * total + offset) / count < end;
           ++turn) {
        for (Piece& piece :
             sorted.emplace_back(groups[g][order(turn % members)]).pieces)
          piece.record.pass = piece.record.pass * count + turn / members;
      }
    }
    List out;
    const Permutation order(count, key);
    for (uint64_t i = 0; i < count; ++i) out.rows.push_back(sorted[order(i)]);
    return out;
  };
}

Model Split(Model input, double first_weight, size_t part, uint64_t seed) {
  return [=, input = std::move(input)](Visit visit) {
    const List in = input(visit);
    const Permutation order(in.rows.size(),
                            DeriveKey(internal::HashName("split"), seed));
    List out;
    for (size_t i = 0; i < in.rows.size(); ++i) {
      if ((i < std::llround(first_weight * in.rows.size())) == (part == 0))
        out.rows.push_back(in.rows[order(i)]);
    }
    return out;
  };
}

Model Unbatch(Model input) {
  return [input = std::move(input)](Visit visit) {
    const List in = input(visit);
    List out = {.endless = in.endless};
    for (const Element& document : in.rows) {
      for (size_t i = 0; i < document.tokens.size(); ++i)
        AddPart(document, i, 1, 0,
                out.rows.emplace_back(Element{.value = document.value}));
    }
    if (out.rows.size() > kMostRows && !out.endless) throw TooLong();
    out.rows.resize(std::min(out.rows.size(), kMostRows));
    return out;
  };
}

Model Pack(Model input, uint32_t length, const PackOptions& options) {
  return [=, input = std::move(input)](Visit visit) {
    const List in = input(visit);
    List out = {.endless = in.endless};
    if (options.method == PackOptions::Method::kBestFit) {
      for (size_t at = 0;
           at + (in.endless ? *options.window : 1) <= in.rows.size();
           at += *options.window)
        BestFit(absl::MakeConstSpan(in.rows).subspan(at, *options.window),
                length, options.long_documents, out);
    } else {
      int64_t segment = 0;
      for (const Element& document : in.rows) {
        for (size_t at = 0, size = 0; at < document.tokens.size(); at += size) {
          if (out.rows.empty() || out.rows.back().tokens.size() == length) {
            out.rows.emplace_back();
            segment = 0;
          }
          size = std::min(document.tokens.size() - at,
                          length - out.rows.back().tokens.size());
          AddPart(document, at, size, ++segment, out.rows.back());
        }
      }
      if (in.endless && !out.rows.empty()) out.rows.pop_back();
    }
    if (out.endless && out.rows.empty()) throw TooLong();
    return out;
  };
}

Model Concatenate(std::vector<Model> inputs) {
  return [inputs = std::move(inputs)](Visit visit) {
    Readers readers(inputs, visit);
    for (size_t i = 0; i < inputs.size(); ++i) {
      while (readers.Left(i) > 0 && !readers.stopped()) readers.Give(i);
    }
    return readers.Finish(readers.lists.back().endless);
  };
}

Model Zip(Model first, Model second) {
  return [inputs =
              std::vector{std::move(first), std::move(second)}](Visit visit) {
    Readers readers(inputs, visit);
    for (size_t i = 0;
         readers.Left(0) > 0 &&
         i < (readers.lists[1].endless ? kEndless
                                       : readers.lists[1].rows.size());
         ++i) {
      readers.out.endless |= i == readers.lists[1].rows.size();
      readers.Give(0);
      if (readers.stopped()) break;
      const Element& other = readers.lists[1].rows[i];
      Element& row = readers.out.rows.back();
      row.pieces.insert(row.pieces.end(), other.pieces.begin(),
                        other.pieces.end());
      row.value += other.value;
    }
    return readers.Finish(readers.lists[0].endless && readers.lists[1].endless);
  };
}

Model Interleave(std::vector<Model> inputs, const InterleaveOptions& options) {
  return [=, inputs = std::move(inputs)](Visit visit) {
    Readers readers(inputs, visit);
    std::vector<int> places(options.cycle_length, -1);
    for (size_t opened = 0, closed = 0, at = 0;
         closed < inputs.size() && !readers.stopped();
         at = (at + 1) % places.size()) {
      if (places[at] < 0 && opened < inputs.size())
        places[at] = static_cast<int>(opened++);
      for (size_t i = 0; i < options.block_length && places[at] >= 0; ++i) {
        if (readers.Left(places[at]) > 0) {
          readers.Give(places[at]);
        } else {
          places[at] = -1;
          ++closed;
        }
      }
    }
    return readers.Finish(std::ranges::any_of(readers.lists, &List::endless));
  };
}

Model Choose(std::vector<Model> inputs, const std::vector<uint32_t>& choices,
             const ChooseOptions& options) {
  return [=, inputs = std::move(inputs)](Visit visit) {
    Readers readers(inputs, visit);
    const auto has_rows = [&](uint32_t i) { return readers.Left(i) > 0; };
    const auto endless = [&](uint32_t i) { return readers.lists[i].endless; };
    for (uint64_t i = 0;
         i / choices.size() < options.repeat && !readers.stopped() &&
         std::ranges::any_of(choices, has_rows);
         ++i) {
      const uint32_t choice = choices[i % choices.size()];
      if (!has_rows(choice) && options.stop_on_empty_dataset) break;
      if (has_rows(choice)) readers.Give(choice);
    }
    return readers.Finish(options.repeat == kEndless &&
                          (options.stop_on_empty_dataset
                               ? std::ranges::all_of(choices, endless)
                               : std::ranges::any_of(choices, endless)));
  };
}

Model Mix(std::vector<Model> inputs, const std::vector<double>& weights,
          const SampleOptions& options) {
  return [=, inputs = std::move(inputs)](Visit visit) {
    Readers readers(inputs, visit);
    for (size_t phase = 0, segment = 0; !readers.stopped(); ++segment) {
      const bool last = phase == options.phases.size();
      const uint64_t end = last ? kEndless : options.phases[phase].start;
      const bool live = MixSegment(
          readers, phase == 0 ? weights : options.phases[phase - 1].weights,
          options, visit, segment, end - readers.out.rows.size());
      const bool phase_over = !live || readers.out.rows.size() == end;
      if (phase_over ? last : options.stop_on_empty_dataset) break;
      phase += phase_over ? 1 : 0;
    }
    return FinishMix(readers, weights, options);
  };
}

Model MixByLength(std::vector<Model> inputs, const std::vector<double>& weights,
                  const SampleOptions& options) {
  return [=, inputs = std::move(inputs)](Visit visit) {
    Readers readers(inputs, visit);
    std::vector<WeightPhase> phases = options.phases;
    phases.insert(phases.begin(), {0, weights});
    bool goes_on = true;
    for (size_t i = 0; i < phases.size() && goes_on; ++i)
      goes_on = MixPhaseByLength(
          readers, phases[i].weights, options.stop_on_empty_dataset,
          i + 1 < phases.size() ? phases[i + 1].start : kEndless);
    return FinishMix(readers, weights, options);
  };
}

uint64_t BatchSizeAt(Position step, uint64_t first_size,
                     const std::vector<BatchPhase>& phases) {
  for (const BatchPhase& phase : phases) {
    if (Position{phase.epoch, phase.start_step} <= step)
      first_size = phase.size;
  }
  return first_size;
}

SeenSteps Batches(const List& list, uint64_t epoch,
                  const BucketOptions& options, bool padded,
                  const std::vector<BatchPhase>& phases) {
  SeenSteps steps;
  const auto size_of = [&](size_t bucket) {
    return BatchSizeAt({epoch, steps.size()}, options.batch_sizes[bucket],
                       phases);
  };
  std::vector<std::vector<Element>> buckets(options.batch_sizes.size());
  const auto emit = [&](size_t index) {
    std::vector<Element> rows = std::exchange(buckets[index], {});
    size_t longest = 0;
    for (const Element& row : rows)
      longest = std::max(longest, (row.tokens.size() + options.multiple - 1) /
                                      options.multiple * options.multiple);
    if (options.remainder == Remainder::kPad) rows.resize(size_of(index));
    steps.push_back({{epoch, steps.size()}, {}});
    for (const Element& row : rows)
      steps.back().rows.push_back(RowOf(row, longest, padded));
  };
  for (const Element& row : list.rows) {
    const size_t index = std::ranges::count_if(
        options.boundaries,
        [&](uint64_t boundary) { return boundary <= row.tokens.size(); });
    buckets[index].push_back(row);
    if (buckets[index].size() == size_of(index)) emit(index);
  }
  for (size_t index = 0; index < buckets.size(); ++index) {
    if (!buckets[index].empty() && !list.endless &&
        options.remainder != Remainder::kDrop)
      emit(index);
  }
  return steps;
}

}  // namespace isofeed::model
