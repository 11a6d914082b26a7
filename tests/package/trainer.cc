// Runs job.txtpb's pipeline on three replicas, and prints its checksums. Given
// a Parquet file, it prints its schema, for which it must find the module for
// tables.

#include <isofeed/isofeed.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc > 1) {
    const auto table = isofeed::Files(argv[1]);
    std::cout << isofeed::ToString(table.schema().value()) << "\n";
    return 0;
  }
  const auto a = isofeed::Range(1000, {.name = "a"}).Shuffle().Repeat();
  const auto b =
      isofeed::Range(50, {.name = "b", .start = 5000}).Shuffle().Repeat();
  const auto data = isofeed::SampleFromDatasets({{a, 0.7}, {b, 0.3}})
                        .Take(10000)
                        .Normalize("", {.scale = 0.1F, .mean = {3}})
                        .Batch(256);

  isofeed::Tally total;
  for (int index = 0; index < 3; ++index) {
    isofeed::Iterator batches =
        data.Iterate({.seed = 42,
                      .replica = {index, 3},
                      .checksums = isofeed::Checksums::kOrderAndContent})
            .value();
    while (const isofeed::Batch batch = batches.Next().value())
      total += batch.tally();
  }
  std::cout << total.order.ToHex() << " " << total.content.ToHex() << "\n";
}
