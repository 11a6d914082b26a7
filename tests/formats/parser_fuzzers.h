#ifndef ISOFEED_TESTS_FORMATS_PARSER_FUZZERS_H_
#define ISOFEED_TESTS_FORMATS_PARSER_FUZZERS_H_

#include <string>

namespace isofeed {

// Gives one input to a parser, and reads whatever it accepts.
void FuzzParser(const char* parser, const std::string& input);

// Puts valid inputs in a corpus, for the fuzzer to start from.
void WriteSeeds(const char* parser, const char* folder);

}  // namespace isofeed

#endif  // ISOFEED_TESTS_FORMATS_PARSER_FUZZERS_H_
