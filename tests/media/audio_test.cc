#include "tests/media/clips.h"
#include "tests/media/fixture.h"

namespace isofeed {
namespace {

class AudioStage : public MediaTest {
 protected:
  // Noise of 16 bits.
  static std::vector<int32_t> Noise(size_t count) {
    Rng rng(count);
    std::vector<int32_t> samples(count);
    for (int32_t& sample : samples)
      sample = static_cast<int32_t>(rng.Bits32() & 0xFFFF0000);
    return samples;
  }

  std::string Encode(const std::vector<int32_t>& samples, int format,
                     int channels = 1, int sample_rate = 8000) const {
    WriteClip(dir_ / "scratch", samples, format, channels, sample_rate);
    return ReadWholeFile(dir_ / "scratch");
  }

  // Writes the files to a new folder, and returns its name.
  std::string Store(const Strings& files) {
    const std::string folder = absl::StrCat("clips", ++folders_);
    for (size_t i = 0; i < files.size(); ++i)
      dir_.Write(absl::StrCat(folder, "/", 10000 + i), files[i]);
    return folder;
  }

  Dataset Source(const Strings& files) {
    return Open(Watched(Store(files)),
                {.feature = "x", .format = FileFormat::kWholeFiles});
  }

  Dataset Decoded(const Strings& files, AudioOptions options = {}) {
    options.dtype = DType::kInt32;
    return Source(files).Audio("x", options);
  }

  // A chunk that puts the samples beyond the head of the file.
  static std::string WithLongHeader(std::string wav) {
    return wav.insert(
        12, "JUNK" + BytesOf<uint32_t>({5001}) + std::string(5002, 'j'));
  }

  static std::string WithoutLength(std::string flac) {
    return flac.replace(22, 4, 4, '\0');
  }

 private:
  int folders_ = 0;
};

TEST_F(AudioStage, GivesTheSamplesInEachType) {
  for (const int format : {kWav16, kFlac16}) {
    const Dataset file =
        Source({Encode({INT32_MIN, 0, 1 << 16, 1 << 30}, format)});
    EXPECT_EQ(Column(file.Audio("x", {.dtype = DType::kInt16}), "x")[0],
              BytesOf<int16_t>({-32768, 0, 1, 16384}));
    EXPECT_EQ(Column(file.Audio("x", {.dtype = DType::kInt32}), "x")[0],
              BytesOf<int32_t>({INT32_MIN, 0, 1 << 16, 1 << 30}));
    EXPECT_EQ(Column(file.Audio("x"), "x")[0],
              BytesOf<float>({-1, 0, 0x1p-15F, 0.5F}));
  }
  EXPECT_EQ(Column(Decoded({Encode({}, kWav16)}), "x"), Strings{""});
}

TEST_F(AudioStage, ReadsFilesAsProgramsWriteThem) {
  const std::vector<int32_t> samples = Noise(5000);
  const std::string wav = Encode(samples, kWav16);
  const std::string flac = Encode(samples, kFlac16);
  const std::string tag =
      std::string("ID3\3\0\0\0\0\x40\0", 10) + std::string(8192, '\0');
  Strings files = {WithLongHeader(wav), wav + "LIST" + std::string(4, '\0'),
                   tag + wav,           tag + flac,
                   WithoutLength(flac), flac + "TAG" + std::string(125, ' ')};
  for (const uint32_t piped : {0xFFFFFFFFU, 0x7FFFF000U, 0x80000000U})
    files.push_back(
        std::string(wav).replace(40, 4, BytesOf<uint32_t>({piped})));
  EXPECT_EQ(Column(Decoded(files), "x"),
            Strings(files.size(), BytesOf(samples)));
  EXPECT_EQ(
      Decoded(files).FilterByLength("x", 5000, 5000).StepsInEpoch().value(),
      files.size());
}

TEST_F(AudioStage, NeverMixesChannelsUnasked) {
  const std::vector<int32_t> samples = {1 << 28, 3 << 28, 0, 2 << 28};
  const std::string stereo = Encode(samples, kWav16, 2);
  const std::string mono = Encode({1 << 29}, kFlac16);
  EXPECT_THAT(FailureOf(Decoded({stereo})),
              Mentions("10000", "2 channels", "channels: 2", "keep_channel: 0",
                       "average_channels"));
  EXPECT_EQ(Column(Decoded({stereo}, {.channels = 2}), "x")[0],
            BytesOf(samples));
  EXPECT_EQ(
      Column(Decoded({stereo, mono}, {.keep_channel = 0}), "x"),
      (Strings{BytesOf<int32_t>({1 << 28, 0}), BytesOf<int32_t>({1 << 29})}));
  EXPECT_EQ(
      Column(Source({stereo, mono}).Audio("x", {.average_channels = true}),
             "x"),
      (Strings{BytesOf<float>({0.25, 0.125}), BytesOf<float>({0.25})}));
  EXPECT_THAT(FailureOf(Decoded({mono}, {.channels = 2})),
              Mentions("1 channel,"));
  EXPECT_THAT(FailureOf(Decoded({mono}, {.keep_channel = 1})),
              Mentions("keep_channel is 1"));
}

TEST_F(AudioStage, GivesOrChecksTheSampleRate) {
  const Strings files = {Encode({0}, kWav16, 1, 16000),
                         Encode({0}, kFlac16, 1, 44100)};
  EXPECT_THAT(FailureOf(Decoded(files, {.sample_rate = 16000})),
              Mentions("10001", "44100", "leave sample_rate out"));
  EXPECT_EQ(Column(Decoded(files), "x_sample_rate"),
            (Strings{BytesOf<int32_t>({16000}), BytesOf<int32_t>({44100})}));
}

TEST_F(AudioStage, RefusesWhatItCannotGiveExactly) {
  const Dataset floats =
      Source({Encode({1}, int{SF_FORMAT_WAV} | SF_FORMAT_FLOAT)});
  EXPECT_THAT(FailureOf(floats.Audio("x", {.dtype = DType::kInt16})),
              Mentions("holds floats", "FLOAT32"));
  EXPECT_EQ(FailureOf(floats.Audio("x")), "OK");
  EXPECT_THAT(FailureOf(floats.Audio("x", {.dtype = DType::kUint8})),
              Mentions("INT16"));
  EXPECT_THAT(FailureOf(floats.Audio("x", {.channels = 2, .keep_channel = 0})),
              Mentions("give one"));
  EXPECT_THAT(FailureOf(Decoded({""}, {.average_channels = true})),
              Mentions("not exact"));
  std::string twenty_bits = Encode({1}, kFlac16);
  twenty_bits.replace(20, 2, "\x01\x30");
  EXPECT_THAT(FailureOf(Decoded({twenty_bits})), Mentions("20 bits"));
  EXPECT_THAT(FailureOf(Decoded({"OggS"})), Mentions("Ogg"));
  EXPECT_THAT(FailureOf(Decoded({"\xFF\xFB\x90"})), Mentions("MP3"));
  EXPECT_THAT(FailureOf(Decoded({"<html>"})), Mentions("<html>"));
  EXPECT_THAT(FailureOf(Decoded({""})), Mentions("no clip"));
}

TEST_F(AudioStage, EveryTruncationIsABadRecord) {
  Strings cut;
  for (const int format :
       {kWav16, kFlac16, int{SF_FORMAT_RF64} | SF_FORMAT_PCM_24,
        int{SF_FORMAT_WAV} | SF_FORMAT_IMA_ADPCM}) {
    const std::string file = Encode(Noise(20), format);
    for (size_t size = 0; size < file.size(); ++size)
      cut.push_back(file.substr(0, size));
  }
  // This one ends just where a frame does.
  std::vector<int32_t> samples = Noise(4096);
  const size_t first_frame_end = Encode(samples, kFlac16).size();
  samples.resize(5000);
  cut.push_back(Encode(samples, kFlac16).substr(0, first_frame_end));
  EXPECT_THAT(FailureOf(Decoded({cut.back()})), Mentions("truncated"));
  const Dataset masked = Decoded(cut).Select({"x"}).MaskBadRecords(cut.size());
  // libsndfile notes a failure in a global, which a sanitizer would report.
  testing::internal::CaptureStderr();
  const SeenSteps steps = Drain(masked, {.threads = 1});
  testing::internal::GetCapturedStderr();
  ASSERT_EQ(steps.size(), cut.size());
  for (size_t i = 0; i < cut.size(); ++i)
    EXPECT_FALSE(steps[i].rows[0].valid) << i;
}

TEST_F(AudioStage, NoticesDamage) {
  const std::string flac = Encode(Noise(20000), kFlac16);
  for (size_t at = 200; at < flac.size(); at += 3001) {
    std::string damaged = flac;
    damaged[at] ^= 1;
    EXPECT_THAT(FailureOf(Decoded({damaged})), Mentions("damaged")) << at;
  }
  std::string unfinished = Encode(Noise(9), kWav16);
  unfinished.replace(4, 4, BytesOf<uint32_t>({36})).replace(40, 4, 4, '\0');
  EXPECT_THAT(FailureOf(Decoded({unfinished})), Mentions("never finished"));
}

TEST_F(AudioStage, LimitsTheSamplesOfAClip) {
  const std::string silence = Encode(std::vector<int32_t>(50000), kFlac16);
  for (const std::string& file : {silence, WithoutLength(silence)}) {
    EXPECT_THAT(FailureOf(Decoded({file}, {.max_samples = 49999})),
                Mentions("max_samples (49999)"));
    EXPECT_EQ(FailureOf(Decoded({file}, {.max_samples = 50000})), "OK");
  }
  EXPECT_THAT(FailureOf(Decoded({std::string(silence).replace(22, 1, "\x0F")})),
              Mentions("but it holds 50000"));
  EXPECT_THAT(FailureOf(Decoded({std::string(silence).replace(22, 1, "\x7F")})),
              Mentions("max_samples"));
}

TEST_F(AudioStage, TakesLengthsFromTheHeadsOfFiles) {
  const std::string folder = Store(
      {Encode(Noise(30000), kWav16), Encode(Noise(40000), kFlac16, 1, 16000)});
  for (const Dataset& files :
       {Open(Watched(folder),
             {.feature = "path2", .format = FileFormat::kWholeFiles})
            .Select({"path2"}),
        Manifest({"10000", "10001"}).ReadFile("", Watched(folder))}) {
    const Dataset clips = files.Audio("");
    const Schema schema = clips.schema().value();
    for (const Dataset& planned :
         {clips.FilterByLength("", 40000),
          clips.FilterByValue(schema[1].name, {.one_of = {8000}}),
          clips.Cast(schema[0].name, DType::kFloat16).PaddedBatch(2),
          clips.BucketBySequenceLength(
              {.boundaries = {50000}, .batch_sizes = {2, 2}})}) {
      watched_.bytes_read = 0;
      EXPECT_EQ(planned.StepsInEpoch().value(), 1);
      EXPECT_LE(watched_.bytes_read, 2 * 4096);
    }
  }
}

TEST_F(AudioStage, StagesBeforeItStillSeeWholeFiles) {
  const std::vector<int32_t> samples = Noise(9000);
  const std::string file = Encode(samples, kWav16);
  const Dataset checked = Source({file}).Map(
      "check", {{"x"}, {{"same", DType::kBool, {}}}},
      [&](const Row& in, RowWriter& out, Rng& /*rng*/) {
        const auto bytes = in.Read<uint8_t>(0);
        out.Write<bool>(0)[0] = std::string(bytes.begin(), bytes.end()) == file;
        return absl::OkStatus();
      });
  EXPECT_EQ(Drain(checked.Audio("x").Select({"same", "x_sample_rate"}))[0]
                .rows[0]
                .cells[0],
            "\1");
  const Dataset cached = Source({file})
                             .Cache()
                             .Audio("x", {.dtype = DType::kInt32})
                             .FilterByLength("x", 9000);
  EXPECT_EQ(Column(cached, "x"), Strings{BytesOf(samples)});
}

}  // namespace
}  // namespace isofeed
