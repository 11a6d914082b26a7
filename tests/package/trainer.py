"""Runs job.txtpb's pipeline on three replicas, and prints its checksums."""

from pathlib import Path

from isofeed import Dataset, Tally

a = Dataset.range(1000, name="a").shuffle().repeat()
b = Dataset.range(5000, 5050, name="b").shuffle().repeat()
mixed = Dataset.sample_from_datasets([a, b], [0.7, 0.3])
data = mixed.take(10000).normalize(scale=0.1, mean=3).batch(256)

# The package must find its own module for tables.
table = Dataset.from_files(Path(__file__).with_name("table.parquet"))
assert next(iter(table.batch(1)))["n"].tolist() == [7]

total = Tally()
for replica in range(3):
    for batch in data.iterate(
        seed=42, replica=replica, replicas=3, checksums="order_and_content"
    ):
        total += batch.tally
print(total.order, total.content)
