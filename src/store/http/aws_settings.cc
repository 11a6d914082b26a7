#include "src/store/http/aws_settings.h"

#include <simdjson.h>

#include <map>
#include <mutex>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "src/base/fork.h"
#include "src/base/status.h"
#include "src/base/whole_file.h"
#include "src/store/bytes.h"
#include "src/store/http/url.h"

namespace isofeed::internal::http {

namespace {

// A setting that is nested below another has the key "outer.inner".
using IniSection = std::map<std::string, std::string>;
using IniFile = std::map<std::string, IniSection>;

// A file that is missing is empty.
absl::StatusOr<IniFile> ReadAwsFile(const char* variable, const char* usual) {
  std::string path = FirstVariable({variable});
  if (path.empty()) path = usual;
  if (path.starts_with("~/")) path.replace(0, 1, FirstVariable({"HOME"}));
  const absl::StatusOr<std::string> text = ReadSmallFile(path, 16 << 20);
  if (absl::IsNotFound(text.status())) return IniFile();
  ISOFEED_RETURN_IF_ERROR(text.status());
  IniFile file;
  std::string section;
  std::string outer;
  size_t outer_indent = 0;
  for (const absl::string_view raw :
       absl::StrSplit(absl::StripPrefix(*text, "\xEF\xBB\xBF"), '\n')) {
    const absl::string_view line = absl::StripAsciiWhitespace(raw);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line[0] == '[') {
      section = std::string(line.substr(1, line.find(']') - 1));
      absl::RemoveExtraAsciiWhitespace(&section);
      file[section];
      outer.clear();
      continue;
    }
    const std::pair<std::string, std::string> sides =
        absl::StrSplit(line, absl::MaxSplits('=', 1));
    const std::string key =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(sides.first));
    const std::string value(absl::StripAsciiWhitespace(sides.second));
    const size_t indent = line.data() - raw.data();
    if (!outer.empty() && indent > outer_indent) {
      file[section][absl::StrCat(outer, ".", key)] = value;
    } else {
      file[section][key] = value;
      outer = value.empty() ? key : "";
      outer_indent = indent;
    }
  }
  return file;
}

std::string ProfileName() {
  const std::string name =
      FirstVariable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"});
  return name.empty() ? "default" : name;
}

// The chosen profile's settings from both files, and those of its services.
absl::StatusOr<IniSection> ReadProfile() {
  ISOFEED_ASSIGN_OR_RETURN(IniFile config,
                           ReadAwsFile("AWS_CONFIG_FILE", "~/.aws/config"));
  ISOFEED_ASSIGN_OR_RETURN(
      IniFile credentials,
      ReadAwsFile("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"));
  const std::string name = ProfileName();
  if (name != "default" && !credentials.contains(name) &&
      !config.contains("profile " + name))
    return Invalid("AWS's shared files have no profile ", QuoteBytes(name),
                   "; correct AWS_PROFILE, or unset it");
  // Merging keeps what is there already.
  IniSection profile = credentials[name];
  profile.merge(config["profile " + name]);
  if (name == "default") profile.merge(config[name]);
  profile.merge(config["services " + profile["services"]]);
  return profile;
}

absl::StatusOr<Secret> RunCredentialProcess(const std::string& command,
                                            const std::string& name) {
  ISOFEED_ASSIGN_OR_RETURN(const std::string output,
                           OutputOfCommand(command, name));
  simdjson::dom::parser parser;
  const simdjson::simdjson_result<simdjson::dom::element> json =
      parser.parse(output);
  const auto text_of = [&](const char* key) {
    std::string_view text;
    return json[key].get(text) == simdjson::SUCCESS ? std::string(text) : "";
  };
  Secret secret = {text_of("AccessKeyId"), text_of("SecretAccessKey"),
                   text_of("SessionToken"), name};
  const std::string expiration = text_of("Expiration");
  if (secret.key_id.empty() || secret.key.empty() ||
      (!expiration.empty() && !absl::ParseTime(absl::RFC3339_full, expiration,
                                               &secret.expires, nullptr)))
    return Invalid(name,
                   " did not print credentials; it must print JSON with "
                   "AccessKeyId, SecretAccessKey and, if they expire, an "
                   "Expiration such as 2030-01-31T12:00:00Z");
  return secret;
}

absl::StatusOr<Secret> LoadAwsCredentials() {
  Secret secret = {FirstVariable({"AWS_ACCESS_KEY_ID"}),
                   FirstVariable({"AWS_SECRET_ACCESS_KEY"}),
                   FirstVariable({"AWS_SESSION_TOKEN"}), "AWS_ACCESS_KEY_ID"};
  if (secret.key_id.empty() != secret.key.empty())
    return Invalid(
        "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set; set "
        "both, or neither");
  if (!secret.key.empty()) return secret;

  ISOFEED_ASSIGN_OR_RETURN(IniSection profile, ReadProfile());
  const std::string source =
      absl::StrCat("the profile ", QuoteBytes(ProfileName()));
  const bool has_role = !profile["role_arn"].empty();
  secret = {profile["aws_access_key_id"], profile["aws_secret_access_key"],
            profile["aws_session_token"], source};
  if (!has_role && !secret.key_id.empty()) return secret;
  if (!has_role && !profile["credential_process"].empty())
    return RunCredentialProcess(profile["credential_process"],
                                "the credential_process of " + source);
  if (has_role || !profile["sso_session"].empty() ||
      !profile["sso_start_url"].empty())
    return Refused(source,
                   " uses a role or SSO, which isofeed leaves to AWS's own "
                   "tool; set AWS_PROFILE to a new profile with the line: "
                   "credential_process = aws configure export-credentials "
                   "--profile ",
                   ProfileName(), " --format process");
  return Secret();
}

absl::StatusOr<AwsSettings> ReadAwsSettings(const std::string& variables) {
  ISOFEED_ASSIGN_OR_RETURN(IniSection profile, ReadProfile());
  const auto first_of = [](std::initializer_list<std::string> values) {
    for (const std::string& value : values) {
      if (!value.empty()) return value;
    }
    return std::string();
  };
  return AwsSettings{
      .region = first_of({FirstVariable({"AWS_REGION", "AWS_DEFAULT_REGION"}),
                          profile["region"], "us-east-1"}),
      .endpoint =
          first_of({FirstVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}),
                    profile["s3.endpoint_url"], profile["endpoint_url"]}),
      .addressing_style = profile["s3.addressing_style"],
      .credentials = {variables, LoadAwsCredentials}};
}

struct LastAwsSettings {
  std::mutex mutex;
  AwsSettings settings ABSL_GUARDED_BY(mutex);
};

}  // namespace

absl::StatusOr<AwsSettings> CurrentAwsSettings() {
  std::string variables = "aws";
  for (const char* name :
       {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
        "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_CONFIG_FILE",
        "AWS_SHARED_CREDENTIALS_FILE", "AWS_REGION", "AWS_DEFAULT_REGION",
        "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "HOME"})
    absl::StrAppend(&variables, "\n", FirstVariable({name}));
  LastAwsSettings& last = PerProcess<LastAwsSettings>();
  const std::lock_guard lock(last.mutex);
  if (last.settings.credentials.name != variables) {
    ISOFEED_ASSIGN_OR_RETURN(last.settings, ReadAwsSettings(variables));
  }
  return last.settings;
}

}  // namespace isofeed::internal::http
