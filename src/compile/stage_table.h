// The one list of all stages. Each has its builder method and its compile
// function side by side, in a file of src/compile/stages.

#ifndef ISOFEED_SRC_COMPILE_STAGE_TABLE_H_
#define ISOFEED_SRC_COMPILE_STAGE_TABLE_H_

#include "absl/status/status.h"
#include "src/compile/compiler.h"
#include "src/compile/description.h"

namespace isofeed::internal {

// It says where a stage may stand.
enum class Family { kSource, kCombining, kOrder, kRow, kWholePipeline };

// Checks a stage's fields, and adds it to the chain.
using StageCompiler = absl::Status(const proto::Stage& stage,
                                   Compiler& compiler, Chain& chain);

StageCompiler CompileRange, CompileFiles, CompileTokens, CompileCustomSource;
StageCompiler CompileConcatenate, CompileZip, CompileMix, CompileInterleave,
    CompileChoose;
StageCompiler CompileShuffle, CompileRepeat, CompileTake, CompileSkip,
    CompileShard, CompileSplit, CompileEnumerate, CompileFilter, CompilePack,
    CompileUnbatch, CompileRepeatEach, CompileSampleByClass,
    CompileSampleByWeight;
StageCompiler CompileMap, CompileCast, CompileNormalize, CompileImage,
    CompileSelect, CompileRename, CompileCache, CompileReadFile, CompileAudio;
StageCompiler CompileBatch, CompilePaddedBatch, CompileBuckets,
    CompileBatchByLength, CompilePrefetch, CompileMaskBadRecords,
    CompileFillMasked, CompileMixPairs;

struct StageRule {
  Family family;
  // Null for a stage that must never reach the compiler.
  StageCompiler* compile;
  // Whether it makes batches. Such a stage is compiled after all others,
  // because padding must see what the row stages made.
  bool batches = false;
};

// The switch has no default, so that the build fails if a stage is left out.
inline StageRule RuleOf(const proto::Stage& stage) {
  using Stage = proto::Stage;
  switch (stage.kind_case()) {
    case Stage::kRange:
      return {Family::kSource, CompileRange};
    case Stage::kFiles:
      return {Family::kSource, CompileFiles};
    case Stage::kTokens:
      return {Family::kSource, CompileTokens};
    case Stage::kCustomSource:
      return {Family::kSource, CompileCustomSource};
    case Stage::kConcatenate:
      return {Family::kCombining, CompileConcatenate};
    case Stage::kZip:
      return {Family::kCombining, CompileZip};
    case Stage::kSampleFromDatasets:
      return {Family::kCombining, CompileMix};
    case Stage::kInterleave:
      return {Family::kCombining, CompileInterleave};
    case Stage::kChooseFromDatasets:
      return {Family::kCombining, CompileChoose};
    case Stage::kShuffle:
      return {Family::kOrder, CompileShuffle};
    case Stage::kRepeat:
      return {Family::kOrder, CompileRepeat};
    case Stage::kTake:
      return {Family::kOrder, CompileTake};
    case Stage::kSkip:
      return {Family::kOrder, CompileSkip};
    case Stage::kShard:
      return {Family::kOrder, CompileShard};
    case Stage::kSplit:
      return {Family::kOrder, CompileSplit};
    case Stage::kEnumerate:
      return {Family::kOrder, CompileEnumerate};
    case Stage::kFilter:
      return {Family::kOrder, CompileFilter};
    case Stage::kPack:
      return {Family::kOrder, CompilePack};
    case Stage::kUnbatch:
      return {Family::kOrder, CompileUnbatch};
    case Stage::kRepeatEach:
      return {Family::kOrder, CompileRepeatEach};
    case Stage::kSampleByClass:
      return {Family::kOrder, CompileSampleByClass};
    case Stage::kSampleByWeight:
      return {Family::kOrder, CompileSampleByWeight};
    case Stage::kMap:
      return {Family::kRow, CompileMap};
    case Stage::kCast:
      return {Family::kRow, CompileCast};
    case Stage::kNormalize:
      return {Family::kRow, CompileNormalize};
    case Stage::kImage:
      return {Family::kRow, CompileImage};
    case Stage::kSelect:
      return {Family::kRow, CompileSelect};
    case Stage::kRename:
      return {Family::kRow, CompileRename};
    case Stage::kCache:
      return {Family::kRow, CompileCache};
    case Stage::kReadFile:
      return {Family::kRow, CompileReadFile};
    case Stage::kAudio:
      return {Family::kRow, CompileAudio};
    case Stage::kBatch:
      return {Family::kWholePipeline, CompileBatch, /*batches=*/true};
    case Stage::kPaddedBatch:
      return {Family::kWholePipeline, CompilePaddedBatch, /*batches=*/true};
    case Stage::kBucketBySequenceLength:
      return {Family::kWholePipeline, CompileBuckets, /*batches=*/true};
    case Stage::kBatchByLength:
      return {Family::kWholePipeline, CompileBatchByLength, /*batches=*/true};
    case Stage::kPrefetch:
      return {Family::kWholePipeline, CompilePrefetch};
    case Stage::kMaskBadRecords:
      return {Family::kWholePipeline, CompileMaskBadRecords};
    case Stage::kMixPairs:
      return {Family::kWholePipeline, CompileMixPairs};
    case Stage::kFillMasked:
      return {Family::kWholePipeline, CompileFillMasked};
      // CompileWithSnapshots has turned each of these into a source.
    case Stage::kSnapshot:
    case Stage::KIND_NOT_SET:
      break;
  }
  return {Family::kOrder, nullptr};
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_STAGE_TABLE_H_
