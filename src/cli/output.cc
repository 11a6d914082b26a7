#include "src/cli/output.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "src/cli/json.h"

namespace isofeed::cli {

namespace {

// Protocol Buffers would print 64-bit counts as strings. There is no text to
// escape here.
std::string JsonFields(uint64_t steps, const Tally& tally, bool has_content) {
  return absl::StrFormat(
      R"("steps": %d, "elements": %d, "masked": %d, "order_checksum": "%s", "content_checksum": %s)",
      steps, tally.elements, tally.masked, tally.order.ToHex(),
      has_content ? absl::StrCat("\"", tally.content.ToHex(), "\"") : "null");
}

std::string AsJson(const Summary& summary) {
  std::string text = absl::StrFormat(
      "{%s, \"seconds\": %.6f, \"sources\": %s, \"replicas\": [",
      JsonFields(summary.steps, summary.total, summary.has_content),
      summary.seconds, SourcesAsJson(summary.total.sources));
  for (size_t i = 0; i < summary.replicas.size(); ++i)
    absl::StrAppend(&text, i == 0 ? "\n" : ",\n",
                    "  {\"replica\": ", summary.first_replica + i, ", ",
                    JsonFields(summary.replica_steps, summary.replicas[i],
                               summary.has_content),
                    "}");
  text += "\n]";
  for (size_t i = 0; i < summary.stage_times.size(); ++i)
    absl::StrAppendFormat(&text, "%s%s: %.6f%s",
                          i == 0 ? ", \"stage_seconds\": {" : ", ",
                          JsonString(summary.stage_times[i].stage),
                          summary.stage_times[i].seconds,
                          i + 1 == summary.stage_times.size() ? "}" : "");
  return text + "}\n";
}

std::string AsText(const Summary& summary) {
  std::string text = absl::StrCat("steps: ", summary.steps,
                                  "\nelements: ", summary.total.elements, "\n");
  if (summary.total.masked > 0)
    absl::StrAppend(&text, "masked: ", summary.total.masked, "\n");
  absl::StrAppend(&text, "order_checksum: ", summary.total.order.ToHex(), "\n");
  if (summary.has_content)
    absl::StrAppend(&text, "content_checksum: ", summary.total.content.ToHex(),
                    "\n");
  // For one source of whole records, the line would only repeat `elements`.
  if (const SourceTallies& sources = summary.total.sources;
      sources.size() > 1 ||
      (!sources.empty() && sources.begin()->second.tokens > 0))
    text += SourcesAsText(sources);
  for (size_t i = 0; summary.replicas.size() > 1 && i < summary.replicas.size();
       ++i) {
    const Tally& tally = summary.replicas[i];
    absl::StrAppend(
        &text, "replica ", summary.first_replica + i, ": ", tally.elements,
        " elements, order ", tally.order.ToHex(),
        summary.has_content ? ", content " + tally.content.ToHex() : "", "\n");
  }
  for (const StageTime& time : summary.stage_times)
    absl::StrAppendFormat(&text, "time in %s: %.3f s\n", time.stage,
                          time.seconds);
  return text;
}

}  // namespace

absl::Status Print(absl::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() &&
      std::fflush(stdout) == 0)
    return absl::OkStatus();
  return absl::UnavailableError("cannot write to standard output: " +
                                std::generic_category().message(errno));
}

void Note(absl::string_view text) {
  absl::FPrintF(stderr, "isofeed: %s\n", text);
}

std::string SourcesAsJson(const SourceTallies& sources) {
  std::string text;
  for (const auto& [name, given] : sources)
    absl::StrAppendFormat(&text, R"(%s%s: {"records": %d, "tokens": %d})",
                          text.empty() ? "" : ", ", JsonString(name),
                          given.records, given.tokens);
  return absl::StrCat("{", text, "}");
}

std::string SourcesAsText(const SourceTallies& sources) {
  std::string text;
  for (const auto& [name, given] : sources)
    absl::StrAppend(
        &text, "source ", name, ": ", given.records, " records",
        given.tokens > 0 ? absl::StrCat(", ", given.tokens, " tokens") : "",
        "\n");
  return text;
}

absl::Status PrintSummary(const Summary& summary, bool json) {
  return Print(json ? AsJson(summary) : AsText(summary));
}

}  // namespace isofeed::cli
