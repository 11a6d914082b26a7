// Where credentials come from, and where they must never go.

#include <arpa/inet.h>

#include <filesystem>

#include "absl/time/clock.h"
#include "isofeed/pipeline/spec.h"
#include "src/store/http/bucket_service.h"
#include "src/store/http/url.h"
#include "tests/remote/served_folder.h"

namespace isofeed {
namespace {

using testing::Not;

class Secrets : public ServedFolder {
 protected:
  // A header of the last request for an object, or the message of an error.
  std::string Sent(const std::string& header,
                   const std::string& path = "s3://b/a.txt") {
    const absl::StatusOr<internal::FileStatus> status = StatOf(path);
    return status.ok() ? http().TakeRequests().back().Header(header)
                       : ErrorOf(status);
  }

  void UseFiles(const std::string& config,
                const std::string& credentials = "") {
    const std::string folder = absl::StrCat("aws", ++files_);
    Set("AWS_ACCESS_KEY_ID", "");
    Set("AWS_SECRET_ACCESS_KEY", "");
    Set("AWS_CONFIG_FILE", dir_.Write(folder + "/config", config));
    Set("AWS_SHARED_CREDENTIALS_FILE",
        dir_.Write(folder + "/credentials", credentials));
  }

  // A command that prints `text` with the number of its run in place of %d.
  std::string CountingCommand(const std::string& text) {
    return "sh " +
           dir_.Write("command", absl::StrCat("echo >> $0.runs; printf '", text,
                                              "' $(wc -l < $0.runs)"));
  }

  void RefuseUnless(const std::string& proof, int code) {
    server_.SetEditor([=](const HttpRequest& request, HttpReply& reply) {
      const std::string all = request.target + request.Header("authorization");
      // S3 also quotes the request in its errors.
      if (!absl::StrContains(all, proof))
        reply = {code,
                 {},
                 absl::StrCat("<Error><Code>AccessDenied</Code><Message>", all,
                              request.Header("x-amz-security-token"),
                              "</Message></Error>")};
    });
  }

  int files_ = 0;
};

TEST_F(Secrets, ComeFromVariablesAndThenFromProfiles) {
  UseFiles(
      "\xEF\xBB\xBF# Mine\r\n[default]\r\nregion = eu-west-1\r\n"
      "[profile  work]\nregion=ap-south-1\naws_access_key_id = OUTRANKED\n"
      "services = own\n[services own]\ns3 =\n  endpoint_url = " +
          http().url(),
      "[default]\naws_access_key_id = PLAIN\naws_secret_access_key = s\n"
      "[work]\nAWS_ACCESS_KEY_ID = WORK\naws_secret_access_key = s\n"
      "aws_session_token = session==\n");
  EXPECT_THAT(Sent("authorization"), Mentions("=PLAIN/", "/eu-west-1/s3/"));
  Set("AWS_PROFILE", "work");
  EXPECT_THAT(Sent("authorization"), Mentions("=WORK/", "/ap-south-1/s3/"));
  EXPECT_EQ(Sent("x-amz-security-token"), "session==");
  Set("AWS_ACCESS_KEY_ID", "VARIABLE");
  EXPECT_THAT(Sent("authorization"), Mentions("only one", "set both"));
  Set("AWS_SECRET_ACCESS_KEY", "s");
  Set("AWS_REGION", "us-west-2");
  EXPECT_THAT(Sent("authorization"), Mentions("=VARIABLE/", "/us-west-2/s3/"));

  Set("AWS_ENDPOINT_URL", "");
  EXPECT_EQ(internal::http::S3Service().access("b")->url, http().url() + "/b");
  Set("AWS_ENDPOINT_URL", http().url());
  Set("AWS_PROFILE", "wrok");
  EXPECT_THAT(Sent("authorization"), Mentions("no profile \"wrok\""));
}

TEST_F(Secrets, ThatAreMissingLeaveRequestsAnonymous) {
  UseFiles("");
  EXPECT_EQ(Sent("authorization"), "");
  EXPECT_EQ(Sent("authorization", "gs://b/a.txt"), "");
  RefuseUnless("nothing will do", 403);
  EXPECT_THAT(ReadObject("s3://b/a.txt"),
              Mentions("s3://b/a.txt", "403 AccessDenied", "AWS_PROFILE"));
  EXPECT_THAT(ReadObject("gs://b/a.txt"),
              Mentions("ISOFEED_GCS_TOKEN_COMMAND"));
  UseFiles("[default]\nsso_session = mine\n");
  EXPECT_THAT(ReadObject("s3://b/a.txt"), Mentions("credential_process = aws"));
}

TEST_F(Secrets, FromAProcessAreRenewedWhenTheyAreRefused) {
  UseFiles("[default]\ncredential_process = " +
           CountingCommand(R"({"Version": 1, "AccessKeyId": "KEY%d",
               "SecretAccessKey": "s", "Expiration": "2999-01-01T00:00:00Z"})"));
  EXPECT_THAT(Sent("authorization"), Mentions("=KEY1/"));
  EXPECT_THAT(Sent("authorization"), Mentions("=KEY1/"));
  RefuseUnless("KEY2", 400);
  EXPECT_THAT(Sent("authorization"), Mentions("=KEY2/"));
}

TEST_F(Secrets, FromAProcessAreRenewedWhenTheyExpire) {
  const absl::Time end = absl::Now() + absl::Seconds(1);
  UseFiles("[default]\ncredential_process = " +
           CountingCommand(absl::StrCat(
               R"({"AccessKeyId": "KEY%d", "SecretAccessKey": "s", )",
               R"("Expiration": ")", absl::FormatTime(end), "\"}")));
  EXPECT_THAT(Sent("authorization"), Mentions("=KEY1/"));
  absl::SleepFor(end - absl::Now());
  EXPECT_THAT(Sent("authorization"), Mentions("=KEY2/"));
}

TEST_F(Secrets, FromAProcessThatFailsAreNotShown) {
  UseFiles("[default]\ncredential_process = echo HIDDEN; exit 3");
  EXPECT_THAT(Sent(""), Mentions("credential_process", "status 3"));
  EXPECT_THAT(Sent(""), Not(Mentions("HIDDEN")));
  UseFiles("[default]\ncredential_process = echo HIDDEN");
  EXPECT_THAT(Sent(""), Mentions("did not print credentials"));
  EXPECT_THAT(Sent(""), Not(Mentions("HIDDEN")));
  Set("ISOFEED_REMOTE_DEADLINE", "0.1");
  UseFiles("[default]\ncredential_process = exec sleep 1000");
  EXPECT_THAT(Sent(""), Mentions("did not end within 0.1 s"));
}

TEST_F(Secrets, ForGoogleComeFromAVariableOrACommand) {
  Set("GOOGLE_OAUTH_ACCESS_TOKEN", "fixed");
  EXPECT_EQ(Sent("authorization", "gs://b/a.txt"), "Bearer fixed");
  Set("GOOGLE_OAUTH_ACCESS_TOKEN", "two\r\nlines: 1");
  EXPECT_THAT(Sent("", "gs://b/a.txt"), Mentions("control character"));
  Set("ISOFEED_GCS_TOKEN_COMMAND", CountingCommand("token%d\\n"));
  EXPECT_EQ(Sent("authorization", "gs://b/a.txt"), "Bearer token1");
  RefuseUnless("token2", 401);
  EXPECT_EQ(Sent("authorization", "gs://b/a.txt"), "Bearer token2");
}

TEST_F(Secrets, AreSignedForTheRegionThatTheBucketNames) {
  dir_.Write("far/a", "1");
  server_.SetEditor([](const HttpRequest& request, HttpReply& reply) {
    if (!absl::StrContains(request.Header("authorization"), "eu-north-1"))
      reply = {301, {{"x-amz-bucket-region", "eu-north-1"}}};
  });
  EXPECT_EQ(ReadObject("s3://far/a"), "1");
  EXPECT_EQ(http().TakeRequests().size(), 3);
}

TEST_F(Secrets, FollowNoRedirectToAnotherHost) {
  HttpServer other([&](const HttpRequest& request) {
    return ServeFolder(dir_.path(), request);
  });
  server_.SetEditor([&](const HttpRequest& request, HttpReply& reply) {
    reply = {307, {{"Location", other.url() + request.path}}};
  });
  Set("AWS_SESSION_TOKEN", "HIDDEN");
  Set("GOOGLE_OAUTH_ACCESS_TOKEN", "HIDDEN");
  EXPECT_EQ(ReadObject("s3://b/a.txt"), bytes_);
  EXPECT_EQ(ReadObject("gs://b/a.txt"), bytes_);
  http().TakeRequests();
  EXPECT_OK(Inspect("http://me:HIDDEN@" + http().url().substr(7) +
                    "/b/a.txt?sig=HIDDEN"));
  EXPECT_EQ(http().TakeRequests().back().Header("authorization"),
            "Basic bWU6SElEREVO");
  for (const HttpRequest& request : other.TakeRequests()) {
    EXPECT_EQ(request.target, request.path);
    EXPECT_EQ(request.Header("authorization"), "");
    EXPECT_THAT(testing::PrintToString(request.headers),
                Not(Mentions("HIDDEN")));
  }
  server_.SetEditor([&](const HttpRequest& request, HttpReply& reply) {
    reply = {302, {{"Location", request.path}}};
  });
  EXPECT_THAT(ReadObject(Roots()[2] + "/a.txt"), Mentions("redirected more"));
  server_.SetEditor([&](const HttpRequest&, HttpReply& reply) {
    reply = {302, {{"Location", "file://" + dir_ / "b/a.txt"}}};
  });
  EXPECT_THAT(ReadObject(Roots()[2] + "/a.txt"), Mentions("not secure"));
}

TEST_F(Secrets, ReachNothingThatIsStoredOrShown) {
  dir_.Write("b/1.txt", VariedBytes(1 << 20));
  dir_.Write("b/2.txt", "two\n");
  const std::string url = Roots()[2] + "/{1..2}.txt?X-Amz-Signature=HIDDEN";
  RefuseUnless("Signature=HIDDEN", 403);
  const absl::StatusOr<Dataset> parsed = ParseSpec(
      "stages { files { paths: '" + url + "' } } stages { batch { size: 9 } }");
  ASSERT_OK(parsed);
  for (const Dataset& dataset : {Files(url).Batch(9), *parsed}) {
    EXPECT_THAT(dataset.ToSpec(), Mentions(Roots()[2] + "/2.txt\""));
    dir_.Write("kept/spec", dataset.ToSpec());
    absl::StatusOr<Iterator> iterator =
        dataset.Iterate({.steps = 3, .record_to = dir_ / "kept/recording"});
    ASSERT_OK(iterator);
    Drain(*iterator);
    ASSERT_OK(iterator->Save()->Write(dir_ / "kept/checkpoint"));
    EXPECT_OK(dataset.schema());
  }
  EXPECT_OK(Files(url).Take(3).Snapshot(dir_ / "kept/snapshot").schema());
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(dir_.path())) {
    EXPECT_THAT(entry.path().string(), Not(Mentions("HIDDEN")));
    if (!entry.is_regular_file()) continue;
    EXPECT_FALSE(absl::StrContains(ReadWholeFile(entry.path()), "HIDDEN"))
        << entry.path();
  }

  RefuseUnless("nothing will do", 403);
  Set("AWS_SESSION_TOKEN", "HIDDEN");
  for (const std::string& error :
       {FailureOf(Files(url).Batch(1)), ErrorOf(Inspect("s3://b/a.txt")),
        ErrorOf(LoadSpec(url)), ErrorOf(ParseSpec("stages { '" + url + "' }"))})
    EXPECT_THAT(error,
                testing::AllOf(Mentions("://"), Not(Mentions("HIDDEN"))));
}

TEST_F(Secrets, LeaveUrlsApartThatDifferOnlyInTheirQuery) {
  dir_.Write("b/1", "one\n");
  dir_.Write("b/2", "two\nthree\n");
  server_.SetEditor([&](HttpRequest request, HttpReply& reply) {
    request.path += request.Parameter("id");
    reply = ServeFolder(dir_.path(), request);
  });
  const FilesOptions lines = {.name = "data", .format = FileFormat::kLines};
  const Dataset dataset = Files(Roots()[2] + "/?id={1,2}", lines).Batch(1);
  EXPECT_THAT(dataset.ToSpec(), Not(Mentions("id=")));
  EXPECT_EQ(TallyOf(dataset), TallyOf(Files(dir_ / "b/{1,2}", lines).Batch(1)));
  EXPECT_THAT(ReadObject("http://query-0@" + http().url().substr(7) + "/b/"),
              Mentions("give the whole URL again"));
}

// These two tests only look at names and numbers, and connect to nothing.
TEST_F(Secrets, GoToTheServicesOwnHostsByDefault) {
  for (const char* name : {"AWS_ENDPOINT_URL", "STORAGE_EMULATOR_HOST"})
    Set(name, "");
  Set("AWS_REGION", "eu-west-1");
  const auto s3 = internal::http::S3Service().access;
  EXPECT_EQ(s3("data")->url, "https://data.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(s3("a.b")->url, "https://s3.eu-west-1.amazonaws.com/a.b");
  EXPECT_EQ(internal::http::GcsService().access("data")->url,
            "https://storage.googleapis.com/data");
}

TEST(MetadataAddresses, AreRecognised) {
  const auto is_metadata = [](const char* text) {
    sockaddr_in four = {.sin_family = AF_INET};
    sockaddr_in6 six = {.sin6_family = AF_INET6};
    if (inet_pton(AF_INET, text, &four.sin_addr) == 1)
      return internal::http::IsMetadataAddress(
          reinterpret_cast<sockaddr&>(four));
    EXPECT_EQ(inet_pton(AF_INET6, text, &six.sin6_addr), 1);
    return internal::http::IsMetadataAddress(reinterpret_cast<sockaddr&>(six));
  };
  for (const char* text :
       {"169.254.0.1", "::ffff:169.254.0.1", "fd00:ec2::1", "fd20:ce::1"})
    EXPECT_TRUE(is_metadata(text)) << text;
  for (const char* text : {"127.0.0.1", "169.253.0.1", "::1", "fd00:ec3::1"})
    EXPECT_FALSE(is_metadata(text)) << text;
}

}  // namespace
}  // namespace isofeed
