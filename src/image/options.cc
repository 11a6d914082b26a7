#include "src/image/options.h"

#include <algorithm>
#include <numeric>
#include <type_traits>
#include <utility>
#include <variant>

#include "absl/strings/str_join.h"
#include "isofeed/proto/image.pb.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/image/operation_fields.h"
#include "src/image/pixels.h"

namespace isofeed::internal::image {

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using OperationSpec = proto::Image::Operation;
using OperationSpecs = google::protobuf::RepeatedPtrField<OperationSpec>;

// So that no image, with all its channels, outgrows a cell.
constexpr int64_t kLargestImage = kMaxCellBytes / kMaxChannels;

template <typename T>
void WriteField(const T& value, const FieldDescriptor* field, Message* spec) {
  const auto* access = spec->GetReflection();
  if constexpr (std::is_same_v<T, int>) {
    access->SetInt32(spec, field, value);
  } else if constexpr (std::is_same_v<T, double>) {
    access->SetDouble(spec, field, value);
  } else if constexpr (std::is_same_v<T, bool>) {
    access->SetBool(spec, field, value);
  } else if constexpr (std::is_enum_v<T>) {
    access->SetEnumValue(spec, field, static_cast<int>(value));
  } else {
    for (const int one : value) access->AddInt32(spec, field, one);
  }
}

// Leaves `value` alone if the spec lacks the field.
template <typename T>
void ReadField(const Message& spec, const FieldDescriptor* field, T& value) {
  const auto* access = spec.GetReflection();
  if (!field->is_repeated() && !access->HasField(spec, field)) return;
  if constexpr (std::is_same_v<T, int>) {
    value = access->GetInt32(spec, field);
  } else if constexpr (std::is_same_v<T, double>) {
    value = access->GetDouble(spec, field);
  } else if constexpr (std::is_same_v<T, bool>) {
    value = access->GetBool(spec, field);
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(access->GetEnumValue(spec, field));
  } else {
    for (int i = 0; i < access->FieldSize(spec, field); ++i)
      value.push_back(access->GetRepeatedInt32(spec, field, i));
  }
}

template <typename T>
absl::Status CheckField(const std::string& name, T value, T least, T most,
                        const FieldDescriptor* field = nullptr) {
  if (value >= least && value <= most) return absl::OkStatus();  // Not NaN.
  if constexpr (std::is_enum_v<T>) {
    const auto name_of = [&](int number) {
      const auto* known = field->enum_type()->FindValueByNumber(number);
      return known != nullptr ? std::string(known->name())
                              : absl::StrCat(number);
    };
    std::vector<std::string> choices;
    for (int i = static_cast<int>(least); i <= static_cast<int>(most); ++i)
      choices.push_back(name_of(i));
    return Invalid(name, " is ", name_of(static_cast<int>(value)),
                   "; give one of ", absl::StrJoin(choices, ", "));
  } else {
    return Invalid(name, " is ", value, "; give a value from ", least, " to ",
                   most);
  }
}

absl::Status CheckField(const std::string& name, const std::vector<int>& values,
                        int least, int most, const FieldDescriptor* /*field*/) {
  absl::Status status;
  for (const int value : values)
    status.Update(CheckField(name, value, least, most));
  return status;
}

template <typename Options>
void WriteFields(const Options& options, Message* spec) {
  VisitFields(options, [&](const char* name, auto member, auto, auto) {
    if (options.*member != Options().*member)
      WriteField(options.*member, spec->GetDescriptor()->FindFieldByName(name),
                 spec);
  });
}

template <typename Options>
absl::Status ReadFields(const std::string& owner, const Message& spec,
                        Options& options) {
  absl::Status status;
  VisitFields(options, [&](const char* name, auto member, auto least,
                           auto most) {
    if (!status.ok()) return;
    const FieldDescriptor* field = spec.GetDescriptor()->FindFieldByName(name);
    ReadField(spec, field, options.*member);
    status = CheckField(absl::StrCat(owner, ".", name), options.*member, least,
                        most, field);
    // Later bounds are worked out from this field, so it must stay in range.
    if (!status.ok()) options = {};
  });
  ISOFEED_RETURN_IF_ERROR(status);
  if constexpr (requires { options.height; }) {
    if (const ImageSize size = {options.height, options.width};
        Area(size) > kLargestImage)
      return Invalid(owner, " is ", Describe(size), "; give a size of at most ",
                     kLargestImage, " pixels");
  }
  if constexpr (requires { options.kernel_size; }) {
    if (options.kernel_size % 2 == 0)
      return Invalid(owner, ".kernel_size is ", options.kernel_size,
                     "; give an odd number");
  }
  return absl::OkStatus();
}

void WriteOperations(const std::vector<ImageOperation>& operations,
                     OperationSpecs* specs) {
  for (const ImageOperation& operation : operations) {
    Message* const fields = OperationSpec::GetReflection()->MutableMessage(
        specs->Add(), OperationSpec::descriptor()->field(
                          static_cast<int>(operation.index())));
    std::visit([&](const auto& kind) { WriteFields(kind, fields); }, operation);
  }
}

template <size_t... kIndices>
ImageOperation DefaultOperation(int index,
                                std::index_sequence<kIndices...> /*all*/) {
  const ImageOperation defaults[] = {
      ImageOperation(std::in_place_index<kIndices>)...};
  return defaults[index];
}

absl::Status ReadOperations(const OperationSpecs& specs,
                            std::vector<ImageOperation>& operations) {
  for (const OperationSpec& spec : specs) {
    const FieldDescriptor* kind =
        OperationSpec::descriptor()->FindFieldByNumber(spec.kind_case());
    if (kind == nullptr)
      return Invalid(
          "an operation is empty; give one such as resize, center_crop "
          "or color_jitter");
    operations.push_back(DefaultOperation(
        kind->index(),
        std::make_index_sequence<std::variant_size_v<ImageOperation>>()));
    ISOFEED_RETURN_IF_ERROR(std::visit(
        [&](auto& operation) {
          return ReadFields(
              std::string(kind->name()),
              OperationSpec::GetReflection()->GetMessage(spec, kind),
              operation);
        },
        operations.back()));
  }
  return absl::OkStatus();
}

absl::Status CheckFlipOrder(const ImageKeyPoints& points) {
  std::vector<int> all(points.flip_order.size());
  std::iota(all.begin(), all.end(), 0);
  if (std::ranges::is_permutation(points.flip_order, all))
    return absl::OkStatus();
  return Invalid("the flip_order of \"", points.feature, "\" is [",
                 absl::StrJoin(points.flip_order, ", "),
                 "]; list each number from 0 to ", all.size() - 1, " once");
}

}  // namespace

proto::Image ToProto(const std::string& feature, const ImageOptions& options) {
  proto::Image spec;
  spec.set_feature(feature);
  WriteOperations(options.operations, spec.mutable_operations());
  spec.set_grayscale(options.grayscale);
  spec.set_apply_exif_orientation(options.apply_exif_orientation);
  if (options.expected_size)
    WriteFields(*options.expected_size, spec.mutable_expected_size());
  if (options.max_pixels != ImageOptions().max_pixels)
    spec.set_max_pixels(options.max_pixels);
  for (const ImageMask& mask : options.masks) {
    proto::Image::Mask& own = *spec.add_masks();
    own.set_feature(mask.feature);
    own.set_fill(mask.fill);
    own.set_sixteen_bits(mask.sixteen_bits);
  }
  for (const ImageBoxes& boxes : options.boxes) {
    proto::Image::Boxes& own = *spec.add_boxes();
    own.set_feature(boxes.feature);
    own.set_xywh(boxes.xywh);
  }
  for (const ImageKeyPoints& points : options.key_points) {
    proto::Image::KeyPoints& own = *spec.add_key_points();
    own.set_feature(points.feature);
    own.set_visibility(points.visibility);
    own.mutable_flip_order()->Assign(points.flip_order.begin(),
                                     points.flip_order.end());
  }
  spec.set_crop_feature(options.crop_feature);
  spec.set_flip_feature(options.flip_feature);
  for (const ImageView& view : options.views) {
    proto::Image::View& own = *spec.add_views();
    own.set_name(view.name);
    WriteOperations(view.operations, own.mutable_operations());
  }
  return spec;
}

absl::StatusOr<ImageOptions> FromProto(const proto::Image& spec) {
  ImageOptions options;
  ISOFEED_RETURN_IF_ERROR(
      ReadOperations(spec.operations(), options.operations));
  options.grayscale = spec.grayscale();
  options.apply_exif_orientation = spec.apply_exif_orientation();
  if (spec.has_expected_size())
    ISOFEED_RETURN_IF_ERROR(ReadFields("expected_size", spec.expected_size(),
                                       options.expected_size.emplace()));
  if (spec.has_max_pixels()) options.max_pixels = spec.max_pixels();
  ISOFEED_RETURN_IF_ERROR(
      CheckField<int64_t>("max_pixels", options.max_pixels, 1, kLargestImage));
  for (const proto::Image::Mask& mask : spec.masks())
    options.masks.push_back({mask.feature(), mask.fill(), mask.sixteen_bits()});
  for (const proto::Image::Boxes& boxes : spec.boxes())
    options.boxes.push_back({boxes.feature(), boxes.xywh()});
  for (const proto::Image::KeyPoints& points : spec.key_points()) {
    options.key_points.push_back(
        {points.feature(),
         points.visibility(),
         {points.flip_order().begin(), points.flip_order().end()}});
    ISOFEED_RETURN_IF_ERROR(CheckFlipOrder(options.key_points.back()));
  }
  options.crop_feature = spec.crop_feature();
  options.flip_feature = spec.flip_feature();
  for (const proto::Image::View& view : spec.views()) {
    options.views.push_back({view.name()});
    ISOFEED_RETURN_IF_ERROR(
        At(ReadOperations(view.operations(), options.views.back().operations),
           "view \"", view.name(), "\""));
  }
  return options;
}

}  // namespace isofeed::internal::image
