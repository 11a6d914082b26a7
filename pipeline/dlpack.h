#ifndef ISOFEED_PIPELINE_DLPACK_H_
#define ISOFEED_PIPELINE_DLPACK_H_

#include <memory>

#include "isofeed/pipeline/batch.h"

// Your tensor library's dlpack.h defines these.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace isofeed {

// Lends one of a batch's tensors to another library, with no copy. The result
// keeps the batch alive until its deleter is called, which any thread may do.
// On a GPU, read it on the device's stream, or call Batch::UseOnStream first.
DLManagedTensor* ToDlpack(std::shared_ptr<const Batch> batch,
                          const Tensor& tensor);

// The same, in the form of DLPack 1.0 and later.
DLManagedTensorVersioned* ToDlpackVersioned(std::shared_ptr<const Batch> batch,
                                            const Tensor& tensor);

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_DLPACK_H_
