#ifndef ISOFEED_SRC_FORMATS_TFRECORD_TFRECORD_H_
#define ISOFEED_SRC_FORMATS_TFRECORD_TFRECORD_H_

#include "src/formats/format.h"

namespace isofeed::internal {

// TensorFlow's records, read as Examples or as bytes.
Format TfRecordFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TFRECORD_TFRECORD_H_
