#ifndef ISOFEED_SRC_PREPARE_VALUES_H_
#define ISOFEED_SRC_PREPARE_VALUES_H_

// The ways of keeping one number for each record.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "src/load/record_source.h"
#include "src/order/record_values.h"
#include "src/prepare/pass.h"

namespace isofeed::internal {

// The parts of a pass over a source's records. They follow its files. Unless
// `positional`, files with one stamp share their results.
std::vector<PassPart> PartsOfSource(const RecordSource& source,
                                    const Stamp& method, bool positional);

ValuesPtr MakePlainValues(std::vector<uint32_t> values);

// A plain array of the same values.
ValuesPtr Flattened(const RecordValues& values);

// Makes a part of a pass out of its records' values, in as few bits as hold
// them. No values stand for all zeros. Callers may add words to the summary.
PartResult PackValues(absl::Span<const uint32_t> values);
inline constexpr size_t kValuesSummaryWords = 4;

// The values of a pass whose parts came from PackValues.
ValuesPtr MakePackedValues(PassResultPtr packed);

// Lengths that stay in the source's own index. The parts of `summaries` came
// from PackValues, less their words.
ValuesPtr MakeIndexedLengths(RecordSourcePtr source, size_t feature,
                             PassResultPtr summaries);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_PREPARE_VALUES_H_
