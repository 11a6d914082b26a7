#include "src/compile/provenances.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "src/base/identified.h"
#include "src/base/status.h"
#include "src/compile/stage_table.h"
#include "src/formats/opening/open.h"

namespace isofeed::internal {
namespace {

// What stands for the stage's function, or for the files that it reads, if they
// have no version. Otherwise null.
std::shared_ptr<const void> UnversionedCodeOf(const proto::Stage& stage,
                                              const BoundCode& code) {
  if (stage.has_map() && stage.map().version().empty()) {
    const auto bound = code.maps.find(stage.map().name());
    if (bound == code.maps.end()) return std::make_shared<const char>();
    return bound->second.one != nullptr ? IdentityOfCode(bound->second.one)
                                        : IdentityOfCode(bound->second.many);
  }
  if (!stage.filter().predicate().empty() && stage.filter().version().empty()) {
    const auto bound = code.predicates.find(stage.filter().predicate());
    if (bound == code.predicates.end()) return std::make_shared<const char>();
    return IdentityOfCode(bound->second);
  }
  // Nothing tells when these files change, so no two compilations share one.
  if (stage.has_read_file() && stage.read_file().version().empty())
    return std::make_shared<const char>();
  return nullptr;
}

}  // namespace

proto::Stage EssenceOf(proto::Stage stage) {
  for (Stages* input : MutableInputs(stage)) input->Clear();
  if (stage.has_files()) *stage.mutable_files() = WithoutPlace(stage.files());
  if (stage.has_tokens())
    *stage.mutable_tokens() = WithoutPlace(stage.tokens());
  if (stage.has_filter()) stage.mutable_filter()->clear_cache_file();
  if (stage.has_read_file()) {
    stage.mutable_read_file()->clear_folder();
    stage.mutable_read_file()->clear_root();
  }
  if (std::string* name = MutableSourceName(stage)) name->clear();
  return stage;
}

absl::StatusOr<Provenance> ProvenanceOfSource(const proto::Stage& stage,
                                              const RecordSourcePtr& source) {
  Provenance provenance;
  provenance.method = Stamp()
                          .With(EssenceOf(stage).SerializeAsString())
                          .With(ToString(source->schema()));
  const SourceIdentity& identity = source->identity();
  bool stamped = true;
  for (const SourcePart& part : identity.parts()) {
    provenance.data =
        provenance.data.With(part.stamp.value_or(Stamp())).With(part.records);
    stamped = stamped && part.stamp.has_value();
  }
  if (stamped) {
    if (source->stored() != nullptr)
      provenance.store = source->stored()->store();
  } else {
    provenance.unversioned = {identity.owner() != nullptr ? identity.owner()
                                                          : source};
    ISOFEED_ASSIGN_OR_RETURN(const uint64_t version, identity.Fingerprint(0));
    provenance.data = provenance.data.With(version);
  }
  return provenance;
}

void DependOn(const proto::Stage& stage, const BoundCode& code,
              absl::Span<Provenance> provenances) {
  const Stamp essence = Stamp().With(EssenceOf(stage).SerializeAsString());
  const std::shared_ptr<const void> unversioned =
      UnversionedCodeOf(stage, code);
  const bool costly = stage.has_map() || stage.has_image() ||
                      stage.has_read_file() || stage.has_audio() ||
                      !stage.filter().predicate().empty();
  for (Provenance& provenance : provenances) {
    provenance.method = provenance.method.With(essence);
    if (unversioned != nullptr) provenance.unversioned.push_back(unversioned);
    provenance.costly = provenance.costly || costly;
  }
}

void AddToProvenances(const proto::Stage& stage, const BoundCode& code,
                      Chain& chain) {
  const Family family = RuleOf(stage).family;
  if (family == Family::kSource || family == Family::kWholePipeline ||
      stage.has_cache() || stage.has_concatenate())
    return;
  const bool goes_by_position = family != Family::kRow && !stage.has_filter();
  // Once the order depends on the seed, any row can come through such a stage.
  if (goes_by_position && !chain.order->traits().stable) return;
  DependOn(stage, code, absl::MakeSpan(chain.provenances));
  if (!goes_by_position) return;
  const Provenance all = JoinedProvenance(chain);
  for (size_t leaf = 0; leaf < chain.provenances.size(); ++leaf) {
    Provenance& own = chain.provenances[leaf];
    own.Join(all);
    own.method = own.method.With(leaf);
    own.positional = true;
  }
}

Provenance JoinedProvenance(const Chain& chain) {
  Provenance all = chain.provenances[0];
  for (const Provenance& other : absl::MakeSpan(chain.provenances).subspan(1))
    all.Join(other);
  return all;
}

}  // namespace isofeed::internal
