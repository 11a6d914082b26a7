#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "tests/image/encode.h"
#include "tests/image/run_stage.h"
#include "tests/support/status.h"

namespace isofeed::image_testing {
namespace {

class ImageDamage : public testing::Test {
 protected:
  void SetUp() override { testing::internal::CaptureStderr(); }
  void TearDown() override {
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  }

  // The message of an error that can be masked.
  static std::string DamageOf(const std::string& file,
                              const std::string& spec = "") {
    const auto result = RunOn(file, spec);
    EXPECT_TRUE(absl::IsDataLoss(result.status())) << result.status();
    return ErrorOf(result);
  }

  std::string JpegClaiming(int height, int width) const {
    std::string file = progressive_;
    return file.replace(file.find("\xFF\xC2") + 5, 4,
                        BigEndian(height, 2) + BigEndian(width, 2));
  }

  std::string PngClaiming(int height, int width) const {
    return std::string(png_).replace(
        8, 25,
        PngChunk("IHDR", BigEndian(width, 4) + BigEndian(height, 4) +
                             png_.substr(24, 5)));
  }

  // Files, each with the number of its last bytes that hold no pixels: the end
  // mark, and in a PNG the checksum before it.
  std::vector<std::pair<std::string, size_t>> WithSpareBytes() const {
    return {{jpeg_, 2},
            {progressive_, 2},
            {ToJpeg(picture_, {.restarts = true}), 2},
            {png_, 16},
            {ToPng(picture_, {.interlaced = true}), 16}};
  }

  const Picture picture_ = Noise(48, 8, 3);
  const std::string jpeg_ = ToJpeg(picture_);
  const std::string progressive_ = ToJpeg(picture_, {.progressive = true});
  const std::string png_ = ToPng(picture_);
  // It needs none of the last rows.
  const std::string crop_ = "operations { center_crop { height: 2 width: 2 } }";
};

TEST_F(ImageDamage, OtherFormatsAreNamed) {
  EXPECT_THAT(DamageOf("<html>"), Mentions("not JPEG, PNG, WebP", "<html>"));
  EXPECT_THAT(DamageOf("II*"), Mentions("TIFF"));
}

TEST_F(ImageDamage, EveryTruncationFailsWhateverTheCrop) {
  for (const auto& [file, spare] : WithSpareBytes()) {
    for (size_t size = 0; size < file.size() - spare; ++size)
      DamageOf(file.substr(0, size), crop_);
    EXPECT_THAT(DamageOf(file.substr(0, file.size() - 20), crop_),
                Mentions("truncated"));
  }
}

TEST_F(ImageDamage, AWholeImageNeedsNoEndMark) {
  for (const auto& [file, spare] : WithSpareBytes()) {
    for (const std::string& spec : {std::string(), crop_}) {
      const Picture expected = RunOn(file, spec).value();
      for (size_t cut = 1; cut <= spare; ++cut)
        EXPECT_EQ(RunOn(file.substr(0, file.size() - cut), spec).value(),
                  expected);
      const std::string unmarked =
          file.substr(0, file.size() - std::min<size_t>(spare, 12));
      for (const char padding : {'\0', ' ', '\n', '\xFF'}) {
        EXPECT_EQ(RunOn(unmarked + std::string(64, padding), spec).value(),
                  expected);
      }
    }
  }
}

TEST_F(ImageDamage, AnUnmarkedJpegMayEndInALongRunOfZeros) {
  // With codes of its own, each flat block is two zero bits.
  const Picture flat = Paint(256, 256, 1, [](int, int, int) { return 128; });
  std::string file = ToJpeg(flat, {.own_codes = true});
  file.resize(file.size() - 2);
  ASSERT_TRUE(file.ends_with(std::string(100, '\0')));
  EXPECT_EQ(RunOn(file, "grayscale: true").value(), flat);
}

TEST_F(ImageDamage, ZerosDoNotMakeUpForATruncation) {
  for (const auto& [file, spare] : WithSpareBytes()) {
    DamageOf(file.substr(0, file.size() - 100) + std::string(5000, '\0'),
             crop_);
  }
}

TEST_F(ImageDamage, AnUnmarkedPngNeedsAllItsRows) {
  const std::string file = PngClaiming(49, 8);
  EXPECT_THAT(DamageOf(file.substr(0, file.size() - 12), crop_),
              Mentions("truncated"));
}

TEST_F(ImageDamage, ChunksAreCheckedIfTheyCanChangeThePixels) {
  const auto with_bad = [&](const std::string& type, const std::string& data) {
    std::string chunk = PngChunk(type, data);
    chunk.back() ^= 1;
    return std::string(png_).insert(33, chunk);
  };
  const std::string upright = "apply_exif_orientation: true";
  for (const std::string& file :
       {with_bad("eXIf", ExifWith(6, true)),
        with_bad("tEXt", std::string("XML:com.adobe.xmp") + '\0')}) {
    EXPECT_THAT(DamageOf(file, upright), Mentions("fails its checksum"));
    EXPECT_EQ(RunOn(file).value(), picture_);
  }
  EXPECT_EQ(RunOn(with_bad("tEXt", "Title"), upright).value(), picture_);
}

TEST_F(ImageDamage, MissingPixelsAreNotMadeUp) {
  EXPECT_THAT(DamageOf(jpeg_.substr(0, jpeg_.size() - 100) + "\xFF\xD9"),
              Mentions("premature end"));
  EXPECT_THAT(DamageOf(PngClaiming(49, 8)), Mentions("cannot decode the PNG"));
}

TEST_F(ImageDamage, AChangedByteNeverCrashesAndAlwaysFailsAPng) {
  for (const std::string& file : {jpeg_, progressive_, png_}) {
    for (size_t at = 0; at < file.size() - (file == png_ ? 12 : 0); ++at) {
      std::string changed = file;
      changed[at] ^= static_cast<char>(1 << at % 8);
      const absl::Status status = RunOn(changed, crop_).status();
      EXPECT_TRUE(absl::IsDataLoss(status) || (status.ok() && file != png_))
          << at << ": " << status;
    }
  }
}

TEST_F(ImageDamage, HugeImagesFailBeforeTheyAreDecoded) {
  EXPECT_THAT(DamageOf(JpegClaiming(60000, 60000)),
              Mentions("60000 high", "max_pixels (67108864)"));
  EXPECT_THAT(DamageOf(PngClaiming(60000, 60000)),
              Mentions("60000 high", "max_pixels (67108864)"));
  EXPECT_THAT(DamageOf(PngClaiming(1, 2000000000)),
              Mentions("2000000000 wide", "65535"));
  EXPECT_THAT(DamageOf(JpegClaiming(8000, 8000)), Mentions("cannot hold"));
  EXPECT_THAT(DamageOf(PngClaiming(8000, 8000)), Mentions("cannot hold"));
  EXPECT_THAT(DamageOf(jpeg_, "max_pixels: 383"), Mentions("max_pixels (383)"));
  EXPECT_OK(RunOn(jpeg_, "max_pixels: 384"));
}

TEST_F(ImageDamage, BlankImagesAreNotTakenForTruncated) {
  const Picture blank = Paint(1000, 1000, 1, [](int, int, int) { return 0; });
  EXPECT_OK(RunOn(ToJpeg(blank, {.progressive = true}), crop_));
  EXPECT_OK(RunOn(ToPng(blank), crop_));
}

TEST_F(ImageDamage, ScansAreLimited) {
  EXPECT_OK(RunOn(ToJpeg(Noise(8, 8, 1), {.many_scans = true})));
  EXPECT_THAT(DamageOf(ToJpeg(picture_, {.many_scans = true})),
              Mentions("more than 100 scans"));
}

TEST_F(ImageDamage, ArithmeticCodingIsRefused) {
  std::string file = jpeg_;
  file[file.find("\xFF\xC0") + 1] = '\xC9';
  EXPECT_THAT(DamageOf(file), Mentions("rithmetic"));
}

TEST_F(ImageDamage, OneFileCannotBorrowTheTablesOfAnother) {
  const StageRun run =
      RunStage("", EncodedSchema(),
               {jpeg_, ToJpeg(picture_, {.tables = false}), jpeg_})
          .value();
  EXPECT_THAT(ErrorOf(run.rows[1]), Mentions("table"));
  EXPECT_EQ(run.rows[2].value(), run.rows[0].value());
}

TEST_F(ImageDamage, HarmlessFlawsAreAccepted) {
  const Picture expected = RunOn(jpeg_).value();
  EXPECT_EQ(RunOn(jpeg_ + "trailer").value(), expected);
  EXPECT_EQ(
      RunOn(std::string(jpeg_).insert(jpeg_.find("\xFF\xC0"), "stray")).value(),
      expected);
  EXPECT_EQ(RunOn(std::string(png_).insert(33, PngChunk("iCCP", "nonsense")) +
                  "trailer")
                .value(),
            picture_);
}

}  // namespace
}  // namespace isofeed::image_testing
