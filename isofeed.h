#ifndef ISOFEED_ISOFEED_H_
#define ISOFEED_ISOFEED_H_

// The whole public API, but for isofeed/pipeline/mpi.h and libtorch.h, which
// need those libraries.

#include "isofeed/pipeline/batch.h"
#include "isofeed/pipeline/checkpoint.h"
#include "isofeed/pipeline/checksum.h"
#include "isofeed/pipeline/combine.h"
#include "isofeed/pipeline/dataset.h"
#include "isofeed/pipeline/device.h"
#include "isofeed/pipeline/dlpack.h"
#include "isofeed/pipeline/files.h"
#include "isofeed/pipeline/forensics.h"
#include "isofeed/pipeline/image.h"
#include "isofeed/pipeline/iterator.h"
#include "isofeed/pipeline/log.h"
#include "isofeed/pipeline/position.h"
#include "isofeed/pipeline/prepare.h"
#include "isofeed/pipeline/recording.h"
#include "isofeed/pipeline/row.h"
#include "isofeed/pipeline/schema.h"
#include "isofeed/pipeline/show.h"
#include "isofeed/pipeline/source.h"
#include "isofeed/pipeline/sources.h"
#include "isofeed/pipeline/spec.h"
#include "isofeed/pipeline/stage_options.h"
#include "isofeed/pipeline/verify.h"
#include "isofeed/rng/permutation.h"
#include "isofeed/rng/philox.h"
#include "isofeed/rng/rng.h"
#include "isofeed/sharding/replica.h"

#endif  // ISOFEED_ISOFEED_H_
