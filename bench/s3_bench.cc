// The parts of W9 that are not Python. s3_compare.py runs them.
//
//   serve FOLDER DELAY_MS
//   bare PORT KEY BYTES REQUESTS CONNECTIONS     prints seconds
//   prepare NAME                                 publishes a data set's index
//   epoch NAME full|lanes                        prints seconds and records
//   first NAME STEP                              prints seconds and records
//
// A data set is the tar files in s3://b/NAME, read as replica 0 of 8.

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "bench/harness.h"
#include "bench/s3_server.h"
#include "isofeed/isofeed.h"

namespace isofeed::bench {
namespace {

constexpr int kReplicas = 8;
constexpr uint64_t kRowsOfReplica = 64;

// Asks for ranges of the object on plain sockets, and drops what comes.
void BareGets(int port, const std::string& key, int64_t bytes, int64_t requests,
              int connections) {
  constexpr int64_t kObjectBytes = 60'000'000;
  std::atomic<int64_t> next = 0;
  const auto ask = [&] {
    const int server = socket(AF_INET, SOCK_STREAM, 0);
    const sockaddr_in address = Loopback(port);
    if (connect(server, reinterpret_cast<const sockaddr*>(&address),
                sizeof(address)) != 0)
      std::exit(2);
    std::vector<char> body(bytes);
    for (int64_t i = next++; i < requests; i = next++) {
      const int64_t first = i * 7919 * bytes % (kObjectBytes - bytes);
      const std::string request =
          absl::StrCat("GET ", key, " HTTP/1.1\r\nRange: bytes=", first, "-",
                       first + bytes - 1, "\r\n\r\n");
      send(server, request.data(), request.size(), 0);
      std::string start;
      if (!ReadHead(server, start).starts_with("HTTP/1.1 206")) std::exit(2);
      const int64_t rest = bytes - static_cast<int64_t>(start.size());
      if (recv(server, body.data(), rest, MSG_WAITALL) != rest) std::exit(2);
    }
    close(server);
  };
  const Stopwatch watch;
  std::vector<std::thread> threads(connections);
  for (std::thread& thread : threads) thread = std::thread(ask);
  for (std::thread& thread : threads) thread.join();
  absl::PrintF("%f\n", watch.seconds());
}

Dataset RecordsOf(const std::string& name) {
  return Files(
      absl::StrCat("s3://b/", name, "/*.tar"),
      {.format = FileFormat::kWebDataset,
       .features = {{"bin"}},
       .io = {.prepared_dir = absl::StrCat("s3://b/index-of-", name)}});
}

// The time includes listing the objects and finding the index.
void Load(const Dataset& shuffled, IterateOptions options) {
  options.replica = {0, kReplicas};
  const Stopwatch watch;
  Iterator iterator = OrDie(shuffled.Iterate(options));
  while (OrDie(iterator.Next())) {
  }
  absl::PrintF("%f %d\n", watch.seconds(), iterator.tally().elements);
}

int Main(const std::vector<std::string>& words) {
  constexpr uint64_t kBatch = kReplicas * kRowsOfReplica;
  const std::string mode = words.size() > 1 ? words[0] : "";
  if (mode == "serve" && words.size() == 3) {
    S3Server(words[1], std::chrono::milliseconds(std::stoi(words[2]))).Run();
  } else if (mode == "bare" && words.size() == 6) {
    BareGets(std::stoi(words[1]), words[2], std::stoll(words[3]),
             std::stoll(words[4]), std::stoi(words[5]));
  } else if (mode == "prepare") {
    OrDie(Prepare(RecordsOf(words[1])));
  } else if (mode == "epoch" && words.back() == "full") {
    Load(RecordsOf(words[1]).Shuffle().Batch(kBatch), {});
  } else if (mode == "epoch" && words.back() == "lanes") {
    Load(RecordsOf(words[1])
             .Shuffle({.block = 30, .window = 960})
             .Batch(kBatch)
             .WithLanes(kReplicas),
         {});
  } else if (mode == "first" && words.size() == 3) {
    Load(RecordsOf(words[1]).Shuffle().Repeat().Batch(kBatch),
         {.start_step = std::stoull(words[2]), .steps = 1});
  } else {
    absl::FPrintF(stderr, "run bench/s3_compare.py, which runs this program\n");
    return 2;
  }
  return 0;
}

}  // namespace
}  // namespace isofeed::bench

int main(int argc, char** argv) {
  return isofeed::bench::Main({argv + 1, argv + argc});
}
