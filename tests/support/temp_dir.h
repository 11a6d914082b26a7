#ifndef ISOFEED_TESTS_SUPPORT_TEMP_DIR_H_
#define ISOFEED_TESTS_SUPPORT_TEMP_DIR_H_

#include <string>

namespace isofeed {

// A new folder that is removed with its contents.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const {
    return path_ + "/" + name;
  }

  // Writes a file, with any folders above it, and returns its path.
  std::string Write(const std::string& name, const std::string& bytes) const;

 private:
  std::string path_;
};

std::string ReadWholeFile(const std::string& path);

}  // namespace isofeed

#endif  // ISOFEED_TESTS_SUPPORT_TEMP_DIR_H_
