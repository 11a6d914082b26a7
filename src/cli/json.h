#ifndef ISOFEED_SRC_CLI_JSON_H_
#define ISOFEED_SRC_CLI_JSON_H_

#include <string>
#include <string_view>
#include <vector>

namespace isofeed::cli {

// Quoted and escaped. Names come from files, so `text` may hold any bytes.
std::string JsonString(std::string_view text);

// The same for each, with commas between.
std::string JsonStrings(const std::vector<std::string>& texts);

}  // namespace isofeed::cli

#endif  // ISOFEED_SRC_CLI_JSON_H_
