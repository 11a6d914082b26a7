#include "src/prepare/snapshot_inputs.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/store/bytes.h"
#include "src/store/derived_store.h"

namespace isofeed::internal {

absl::StatusOr<std::string> SnapshotInput::Content() const {
  if (!note.content().empty()) return note.content();
  const auto hash = [&]() -> absl::StatusOr<IndexWords> {
    ISOFEED_ASSIGN_OR_RETURN(const Stamp content,
                             source->identity().HashOfContent(part));
    return IndexWords{content.high, content.low};
  };
  const SourcePart& file = source->identity().parts()[part];
  IndexWords words;
  if (source->stored() != nullptr && file.stamp.has_value() &&
      file.bytes >= CurrentThresholds().stored_index_bytes) {
    ISOFEED_ASSIGN_OR_RETURN(const Words stored,
                             source->stored()->store()->FindOrBuild(
                                 {*file.stamp, "content", file.name}, hash));
    words = stored.Range(0, 2);
  } else {
    ISOFEED_ASSIGN_OR_RETURN(words, hash());
  }
  return Stamp{words[0], words[1]}.ToHex();
}

absl::StatusOr<std::vector<SnapshotInput>> ListSnapshotInputs(
    const std::vector<RecordSourcePtr>& sources,
    const proto::SnapshotManifest& old) {
  using Note = proto::SnapshotManifest::Input;
  std::map<std::string, const Note*> by_stamp;
  std::map<std::string, const Note*> by_content;
  std::set<std::pair<uint64_t, uint64_t>> sizes;
  for (const Note& note : old.inputs()) {
    by_stamp.emplace(note.stamp(), &note);
    by_content.emplace(note.content(), &note);
    sizes.emplace(note.records(), note.bytes());
  }
  std::vector<SnapshotInput> inputs;
  for (const RecordSourcePtr& source : sources) {
    for (size_t part = 0; part < source->identity().parts().size(); ++part)
      inputs.push_back({source, part, {}});
  }
  ISOFEED_RETURN_IF_ERROR(ParallelFor(inputs.size(), [&](size_t i) {
    Note& note = inputs[i].note;
    const SourcePart& file =
        inputs[i].source->identity().parts()[inputs[i].part];
    note.set_name(IsUtf8(file.name) ? file.name : absl::CEscape(file.name));
    note.set_records(file.records);
    note.set_bytes(file.bytes);
    if (file.stamp.has_value())
      note.set_stamp(file.stamp->With(file.records).ToHex());
    if (const auto same = by_stamp.find(note.stamp()); same != by_stamp.end()) {
      note.set_content(same->second->content());
    } else if (!file.stamp.has_value() ||
               sizes.contains({file.records, file.bytes})) {
      ISOFEED_ASSIGN_OR_RETURN(const std::string content, inputs[i].Content());
      note.set_content(content);
      if (!file.stamp.has_value())
        note.set_stamp(Stamp().With(content).With(file.records).ToHex());
      if (const auto copy = by_content.find(content);
          copy != by_content.end() && copy->second->records() == file.records)
        note.set_stamp(copy->second->stamp());
    }
    return absl::OkStatus();
  }));
  return inputs;
}

std::string ChangeInInputs(const std::vector<SnapshotInput>& inputs,
                           const proto::SnapshotManifest& old) {
  for (int i = 0; i < static_cast<int>(inputs.size()); ++i) {
    const proto::SnapshotManifest::Input& now = inputs[i].note;
    if (i >= old.inputs_size() || now.content() != old.inputs(i).content() ||
        now.records() != old.inputs(i).records())
      return absl::StrCat(now.name().empty() ? "its source" : now.name(),
                          " is new or has changed");
  }
  if (static_cast<int>(inputs.size()) < old.inputs_size())
    return absl::StrCat(old.inputs(static_cast<int>(inputs.size())).name(),
                        " is gone");
  return "";
}

}  // namespace isofeed::internal
