#include "src/prepare/provenance.h"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <map>
#include <mutex>

#include "absl/base/thread_annotations.h"
#include "src/base/status.h"

namespace isofeed::internal {

namespace {

struct RememberedResults {
  struct Entry {
    std::vector<std::weak_ptr<const void>> code;
    std::shared_ptr<const void> result;
  };

  static RememberedResults& Get() {
    static RememberedResults* const results = [] {
      const auto unlock = [] { Get().mutex.unlock(); };
      pthread_atfork([] { Get().mutex.lock(); }, unlock, unlock);
      return new RememberedResults;
    }();
    return *results;
  }

  // Nobody can ask for the results of code that is gone, and its address may be
  // used again. Requires the mutex.
  void DropOrphans() {
    std::erase_if(entries, [](const auto& entry) {
      return std::ranges::any_of(
          entry.second.code, [](const auto& code) { return code.expired(); });
    });
  }

  std::mutex mutex;
  std::map<Stamp, Entry> entries ABSL_GUARDED_BY(mutex);
};

}  // namespace

void Provenance::Join(const Provenance& other) {
  method = method.With(other.method).With(other.data);
  if (other.store == nullptr) store = nullptr;
  for (const auto& code : other.unversioned) {
    if (std::find(unversioned.begin(), unversioned.end(), code) ==
        unversioned.end())
      unversioned.push_back(code);
  }
  costly = costly || other.costly;
  // A token that dies with this keeps the list short, at the price of sharing
  // nothing.
  constexpr size_t kMostCodeTracked = 32;
  if (unversioned.size() > kMostCodeTracked)
    unversioned = {std::make_shared<const char>()};
}

std::shared_ptr<DerivedStore> StoreFor(const Provenance& provenance,
                                       uint64_t records) {
  if (provenance.store == nullptr || !provenance.unversioned.empty())
    return nullptr;
  const bool worth_it = provenance.costly ||
                        records >= CurrentThresholds().stored_pass_records ||
                        !provenance.store->options().prepared_dir.empty();
  return worth_it ? provenance.store : nullptr;
}

absl::StatusOr<std::shared_ptr<const void>> Remembered(
    const Provenance& provenance, const Stamp& key,
    const std::function<absl::StatusOr<std::shared_ptr<const void>>()>& make) {
  if (provenance.unversioned.empty()) return make();
  Stamp whole = key.With(provenance.method).With(provenance.data);
  for (const auto& code : provenance.unversioned)
    whole = whole.With(reinterpret_cast<uintptr_t>(code.get()));

  RememberedResults& results = RememberedResults::Get();
  std::unique_lock lock(results.mutex);
  if (const auto found = results.entries.find(whole);
      found != results.entries.end()) {
    results.DropOrphans();
    if (results.entries.contains(whole)) return results.entries[whole].result;
  }
  lock.unlock();
  ISOFEED_ASSIGN_OR_RETURN(std::shared_ptr<const void> result, make());
  lock.lock();
  // Sweeping only now and then keeps a pipeline of many sources near linear.
  const size_t count = results.entries.size();
  if (count < 64 || count % (std::bit_floor(count) / 4) == 0)
    results.DropOrphans();
  results.entries[whole] = {
      {provenance.unversioned.begin(), provenance.unversioned.end()}, result};
  return result;
}

}  // namespace isofeed::internal
