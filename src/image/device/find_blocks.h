#ifndef ISOFEED_SRC_IMAGE_DEVICE_FIND_BLOCKS_H_
#define ISOFEED_SRC_IMAGE_DEVICE_FIND_BLOCKS_H_

// Step 0: finds where each block of the crop starts, and its DC coefficient.
//
// Nothing in a scan marks the start of a code. But a reader that starts at the
// wrong place soon falls into step with the right one (Weissenberger and
// Schmidt, arXiv 2111.09219). So each lane reads its own span of runs from a
// guessed state. A run is then read again whenever the run before it ends in a
// new state, until none does. The first run's state is known, so by then all
// are right. Running sums give each span its first block and DC coefficients,
// and a last reading checks every code and notes the blocks of the crop.
//
// Restart marks make the guessing needless: each lane takes whole intervals.

#include <cstdint>

#include "src/image/device/huffman.h"
#include "src/image/device/job.h"

namespace isofeed::internal::image::device {

// Where a reader stands between two symbols.
struct ScanState {
  // From the start of the run.
  uint32_t bit = 0;
  // The next coefficient of the block, and the block's place in its MCU.
  uint32_t coefficient = 0;
  uint32_t phase = 0;

  // Requires a bit below 32, as at the start of a run.
  ISOFEED_PORTABLE uint16_t Pack() const {
    return bit | coefficient << 5 | phase << 11;
  }
  static ISOFEED_PORTABLE ScanState Unpack(uint32_t packed) {
    return {packed & 31, packed >> 5 & 63, packed >> 11 & 15};
  }
};

// What some symbols add up to. Only 16 bits of a DC coefficient count.
struct ScanSums {
  uint32_t blocks, luma, blue, red;

  ISOFEED_PORTABLE void operator+=(const ScanSums& other) {
    blocks += other.blocks;
    luma += other.luma;
    blue += other.blue;
    red += other.red;
  }
};

struct alignas(16) RunSummary {
  uint16_t end_state;
  uint16_t blocks;
  uint32_t luma, blue, red;
};

class BlockFinder {
 public:
  static constexpr uint32_t kRunWords = kRunBits / 32;
  static constexpr int kGroupLanes = 32;

  // A run to read again, and the packed state to start it in.
  struct Correction {
    uint32_t run : 17;
    uint32_t state : 15;
  };
  static constexpr uint32_t kMaxRuns = (1 << 17) - 1;

  // What the team shares.
  struct Memory {
    LookUpTable tables[kTables];
    // Each lane's run and the word after it. A lane has a column to itself, so
    // on a GPU no two compete for a bank.
    uint32_t words[kRunWords + 1][kFindLanes];
    union {
      // One round reads a list while it writes the other.
      Correction corrections[2][kFindLanes];
      ScanSums spans[kFindLanes];
    };
    ScanSums groups[kFindLanes / kGroupLanes];
    // The lengths of the lists. A third is cleared while two are in use.
    uint32_t counts[3];
    Code codes[kTables];
  };

  ISOFEED_PORTABLE BlockFinder(const Task& task, Memory& memory)
      : task_(task),
        scan_(task.job().scan),
        memory_(memory),
        summaries_(task.InWorkspace<RunSummary>(task.job().runs)),
        starts_(task.InWorkspace<BlockStart>(task.job().starts)),
        runs_(DivideUp(scan_.bits, kRunBits)),
        span_(Max(DivideUp(runs_, kFindLanes), kShortestSpan)) {}

  ISOFEED_PORTABLE void Run() const {
    BuildTables();
    if (scan_.intervals > 0)
      return Lanes::Finish([&](int lane) { NoteIntervals(lane); });
    Lanes::Each([&](int lane) { Guess(lane); });
    if (!Correct()) return task_.Refuse();
    SumSpans();
    Lanes::Finish([&](int lane) { NoteSpan(lane); });
  }

 private:
  using Lanes = Team<kFindLanes>;

  // Each guess costs some corrections, so a small file uses fewer lanes.
  static constexpr uint32_t kShortestSpan = 2048 / kRunBits;
  // A scan that has not fallen into step within this many runs is refused.
  static constexpr uint32_t kMaxRounds = (1 << 19) / kRunBits;

  // Adds up what it reads, whether or not that makes sense.
  struct Adder {
    ISOFEED_PORTABLE void StartBlock(uint32_t /*bit*/, uint32_t /*phase*/,
                                     uint32_t /*dc*/) {}
    ISOFEED_PORTABLE bool EndBlock(uint32_t /*phase*/) { return true; }
    ISOFEED_PORTABLE void BadCode() {}

    ScanSums sums = {};
  };

  // Notes the blocks of the crop, and stops at block `end`.
  struct Noter {
    ISOFEED_PORTABLE void StartBlock(uint32_t bit, uint32_t phase,
                                     uint32_t dc) const {
      // Left of the crop and above it, these wrap round to large numbers.
      const uint32_t y = row - scan.top;
      const uint32_t x = column - scan.left;
      if (y < scan.height && x < scan.width)
        starts[(y * scan.width + x) * scan.mcu_blocks + phase] = {
            run_start + bit, static_cast<int16_t>(dc)};
    }
    ISOFEED_PORTABLE bool EndBlock(uint32_t next_phase) {
      if (next_phase == 0 && ++column == scan.mcus_across) {
        column = 0;
        ++row;
      }
      return sums.blocks < end;
    }
    ISOFEED_PORTABLE void BadCode() { sound = false; }

    const Scan& scan;
    BlockStart* starts;
    ScanSums sums;
    uint32_t end;
    uint32_t row = sums.blocks / scan.mcu_blocks / scan.mcus_across;
    uint32_t column = sums.blocks / scan.mcu_blocks % scan.mcus_across;
    uint32_t run_start = 0;
    bool sound = true;
  };

  ISOFEED_PORTABLE void BuildTables() const {
    const Job& job = task_.job();
    Lanes::Each([&](int lane) {
      for (uint32_t i = lane; i < sizeof(job.codes); i += kFindLanes)
        reinterpret_cast<uint8_t*>(memory_.codes)[i] =
            reinterpret_cast<const uint8_t*>(job.codes)[i];
      if (lane < 3) memory_.counts[lane] = 0;
    });
    auto* const kept = task_.InWorkspace<LookUpTable>(job.tables);
    Lanes::Each([&](int lane) {
      for (int table = 0; table < kTables; ++table) {
        for (int i = lane; i < LookUpTable::kEntries; i += kFindLanes) {
          memory_.tables[table].Fill(i, memory_.codes[table],
                                     table < kFirstAcTable);
          if (table >= kFirstAcTable)
            kept[table - kFirstAcTable].entries[i] =
                memory_.tables[table].entries[i];
        }
      }
    });
  }

  ISOFEED_PORTABLE void LoadRun(int lane, uint32_t run) const {
    const auto* data = task_.InJob<FourWords>(scan_.data) + run * kRunWords / 4;
    ISOFEED_UNROLL
    for (uint32_t i = 0; i < kRunWords / 4; ++i) {
      const FourWords four = data[i];
      ISOFEED_UNROLL
      for (uint32_t j = 0; j < 4; ++j)
        memory_.words[4 * i + j][lane] = SwapBytes(four.words[j]);
    }
    memory_.words[kRunWords][lane] = SwapBytes(data[kRunWords / 4].words[0]);
  }

  // Reads the symbols that start in a run. Returns false if the reader stopped
  // it. Otherwise, `state` is now that at the start of the next run.
  template <typename Reader>
  ISOFEED_PORTABLE bool ReadRun(int lane, uint32_t run, ScanState& state,
                                Reader& reader) const {
    LoadRun(lane, run);
    auto& [bit, coefficient, phase] = state;
    const auto dc_table = [&] { return scan_.dc_tables >> state.phase & 1; };
    const auto ac_table = [&] {
      return kFirstAcTable + (scan_.ac_tables >> state.phase & 1);
    };
    uint32_t table = coefficient == 0 ? dc_table() : ac_table();
    while (bit < kRunBits) {
      const uint32_t window = BitsFrom(memory_.words[bit / 32][lane],
                                       memory_.words[bit / 32 + 1][lane], bit);
      Symbol symbol = memory_.tables[table].Find(window);
      if (!symbol.exists()) {
        symbol =
            SearchCode(memory_.codes[table], coefficient == 0, window >> 16);
        if (!symbol.exists()) {
          reader.BadCode();
          symbol = Symbol(1, 0, 1);
        }
      }
      bit += symbol.bits();
      if (coefficient == 0) {
        const int difference = symbol.ValueIn(window);
        ScanSums& sums = reader.sums;
        const bool luma = phase < scan_.luma_blocks;
        const bool blue = phase == scan_.luma_blocks;
        sums.luma += luma ? difference : 0;
        sums.blue += blue ? difference : 0;
        sums.red += luma || blue ? 0 : difference;
        reader.StartBlock(bit, phase,
                          luma   ? +sums.luma
                          : blue ? +sums.blue
                                 : +sums.red);
        table = ac_table();
      }
      coefficient += symbol.advance();
      if (coefficient >= 64) {
        coefficient = 0;
        phase = phase + 1 == scan_.mcu_blocks ? 0 : phase + 1;
        table = dc_table();
        ++reader.sums.blocks;
        if (!reader.EndBlock(phase)) return false;
      }
    }
    bit -= kRunBits;
    return true;
  }

  ISOFEED_PORTABLE void Summarize(int lane, uint32_t run,
                                  ScanState& state) const {
    Adder adder;
    ReadRun(lane, run, state, adder);
    const auto [blocks, luma, blue, red] = adder.sums;
    summaries_[run] = {state.Pack(), static_cast<uint16_t>(blocks), luma, blue,
                       red};
  }

  ISOFEED_PORTABLE void Queue(uint32_t round, uint32_t run,
                              const ScanState& state) const {
    if (run < runs_)
      memory_.corrections[round % 2][TakeNumber(memory_.counts[round % 3])] = {
          run, state.Pack()};
  }

  ISOFEED_PORTABLE uint32_t SpanEnd(int lane) const {
    return Min((lane + 1) * span_, runs_);
  }

  ISOFEED_PORTABLE void Guess(int lane) const {
    ScanState state;
    for (uint32_t run = lane * span_; run < SpanEnd(lane); ++run)
      Summarize(lane, run, state);
    Queue(0, SpanEnd(lane), state);
  }

  // Only the run before it can queue a run, so no round has one twice. Returns
  // whether the corrections came to an end.
  ISOFEED_PORTABLE bool Correct() const {
    for (uint32_t round = 0; round < kMaxRounds; ++round) {
      const uint32_t count = memory_.counts[round % 3];
      if (count == 0) return true;
      Lanes::Each([&](uint32_t lane) {
        if (lane == 0) memory_.counts[(round + 2) % 3] = 0;
        if (lane >= count) return;
        const Correction correction = memory_.corrections[round % 2][lane];
        const uint16_t old_end = summaries_[correction.run].end_state;
        ScanState state = ScanState::Unpack(correction.state);
        Summarize(lane, correction.run, state);
        if (state.Pack() != old_end)
          Queue(round + 1, correction.run + 1, state);
      });
    }
    return false;
  }

  // Leaves the sum of each group of spans, and for each span the sum of those
  // before it in its group.
  ISOFEED_PORTABLE void SumSpans() const {
    Lanes::Each([&](int lane) {
      ScanSums sums = {};
      for (uint32_t run = lane * span_; run < SpanEnd(lane); ++run) {
        const RunSummary summary = summaries_[run];
        sums += {summary.blocks, summary.luma, summary.blue, summary.red};
      }
      memory_.spans[lane] = sums;
    });
    Lanes::Each([&](int group) {
      if (group >= kFindLanes / kGroupLanes) return;
      ScanSums sums = {};
      for (int i = group * kGroupLanes; i < (group + 1) * kGroupLanes; ++i) {
        const ScanSums own = memory_.spans[i];
        memory_.spans[i] = sums;
        sums += own;
      }
      memory_.groups[group] = sums;
    });
  }

  // Notes the blocks in runs [run, end_run). If the data ends in them, at
  // `end_bit`, then the noter's last block must have ended by then.
  ISOFEED_PORTABLE void Note(int lane, uint32_t run, uint32_t end_run,
                             ScanState state, uint32_t end_bit,
                             Noter noter) const {
    bool more = true;
    for (; more && run < end_run; ++run) {
      noter.run_start = run * kRunBits;
      more = ReadRun(lane, run, state, noter);
    }
    const bool too_short = more ? end_run * kRunBits >= end_bit
                                : noter.run_start + state.bit > end_bit;
    if (too_short || !noter.sound) task_.Refuse();
  }

  ISOFEED_PORTABLE void NoteSpan(int lane) const {
    const uint32_t run = lane * span_;
    ScanSums before = memory_.spans[lane];
    for (int group = 0; group < lane / kGroupLanes; ++group)
      before += memory_.groups[group];
    if (run >= runs_ || before.blocks >= scan_.blocks) return;
    Note(lane, run, SpanEnd(lane),
         ScanState::Unpack(run == 0 ? 0 : summaries_[run - 1].end_state),
         scan_.bits, {scan_, starts_, before, scan_.blocks});
  }

  ISOFEED_PORTABLE void NoteIntervals(int lane) const {
    const uint32_t* ends = task_.InJob<uint32_t>(scan_.interval_ends);
    for (uint32_t i = lane; i < scan_.intervals; i += kFindLanes) {
      const uint32_t start = i == 0 ? 0 : ends[i - 1];
      const uint32_t block = i * scan_.interval_blocks;
      Note(lane, start / kRunBits, DivideUp(ends[i], kRunBits),
           {.bit = start % kRunBits}, ends[i],
           {scan_,
            starts_,
            {block, 0, 0, 0},
            Min(block + scan_.interval_blocks, scan_.blocks)});
    }
  }

  const Task task_;
  const Scan scan_;
  Memory& memory_;
  RunSummary* const summaries_;
  BlockStart* const starts_;
  const uint32_t runs_;
  // The runs that each lane starts with.
  const uint32_t span_;
};

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_FIND_BLOCKS_H_
