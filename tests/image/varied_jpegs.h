#ifndef ISOFEED_TESTS_IMAGE_VARIED_JPEGS_H_
#define ISOFEED_TESTS_IMAGE_VARIED_JPEGS_H_

// Files and pipelines on which a device must equal the CPU. The tests on the
// host and those on a GPU share them.

#include <cstdint>
#include <string>
#include <vector>

#include "isofeed/isofeed.h"

namespace isofeed::image_testing {

enum class JpegKind {
  // Grey or YCbCr with one scan, which a device takes if it is not tiny.
  kSequential,
  // Progressive, CMYK or PNG.
  kOther,
  // A sequential file with some bytes changed, added or cut off.
  kDamaged
};

// A file of any sampling, quality, tables, restart interval, orientation and
// content, with sides up to `longest_side`. It depends only on the arguments.
std::string VariedJpeg(uint64_t number, JpegKind kind, int longest_side);

// Of each ten files, one is of another format and one is damaged.
std::vector<std::string> MixedJpegs(uint64_t count, int longest_side);

// A source whose features are "image", and "number", which counts the files.
Dataset FromFileBytes(std::vector<std::string> files,
                      const std::string& name = "files");

// Between them, these have every step that a plan can have.
std::vector<ImageOptions> VariedRecipes(int side);

}  // namespace isofeed::image_testing

#endif  // ISOFEED_TESTS_IMAGE_VARIED_JPEGS_H_
