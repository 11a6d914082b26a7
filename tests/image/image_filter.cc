// image_filter SPEC < IMAGE > PIXELS
//
// Runs one image stage on one file. The output is a line with the height, width
// and channels, and then the pixels.

#include <iostream>
#include <sstream>

#include "tests/image/run_stage.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: image_filter SPEC < IMAGE > PIXELS\n";
    return 2;
  }
  std::ostringstream file;
  file << std::cin.rdbuf();
  const auto picture = isofeed::image_testing::RunOn(file.str(), argv[1]);
  if (!picture.ok()) {
    std::cerr << picture.status() << "\n";
    return 2;
  }
  std::cout << picture->height << " " << picture->width << " "
            << picture->channels << "\n"
            << picture->bytes;
}
