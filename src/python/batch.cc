#include "isofeed/pipeline/batch.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "isofeed/pipeline/show.h"
#include "src/python/parts.h"
#include "src/python/source_counts.h"

namespace isofeed::python {

namespace {

// What the functions below take in place of a feature's number.
constexpr int kMask = -1;
constexpr int kCuSeqlens = -2;

nb::dlpack::dtype DlpackType(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = [&] {
    switch (dtype) {
      case DType::kBool:
        return Code::Bool;
      case DType::kUint8:
      case DType::kUint16:
      case DType::kUint32:
      case DType::kUint64:
        return Code::UInt;
      case DType::kInt8:
      case DType::kInt16:
      case DType::kInt32:
      case DType::kInt64:
        return Code::Int;
      case DType::kBfloat16:
        return Code::Bfloat;
      default:
        return Code::Float;
    }
  }();
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * SizeOf(dtype)),
          1};
}

// A feature's values, or the offsets of its rows.
Tensor PartOf(const Batch& batch, int feature, bool offsets) {
  const Tensor& tensor = feature == kMask        ? batch.mask()
                         : feature == kCuSeqlens ? batch.cu_seqlens()
                                                 : batch[feature];
  return offsets ? batch.OffsetsOf(tensor) : tensor;
}

// The tensor in place. The view holds `owner`, the batch's Python object.
template <typename Framework>
nb::ndarray<Framework> View(const Tensor& tensor, Device device,
                            nb::handle owner) {
  const std::vector<size_t> shape(tensor.shape.begin(), tensor.shape.end());
  return {tensor.data,
          shape.size(),
          shape.data(),
          owner,
          /*strides=*/nullptr,
          DlpackType(tensor.dtype),
          device.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value,
          device.is_cuda() ? device.cuda_index : 0};
}

// A copy of a tensor on the host, which owns its memory.
nb::ndarray<nb::array_api> CopyOnHost(Tensor tensor) {
  // DLPack asks for this alignment.
  static constexpr std::align_val_t kAlignment{256};
  void* const copy = operator new(tensor.size_bytes(), kAlignment);
  const nb::capsule owner(
      copy, [](void* data) noexcept { operator delete(data, kAlignment); });
  std::copy_n(static_cast<const std::byte*>(tensor.data), tensor.size_bytes(),
              static_cast<std::byte*>(copy));
  tensor.data = copy;
  return View<nb::array_api>(tensor, {}, owner);
}

// Sets DLPACK_FLAG_BITMASK_IS_COPIED, if the capsule is new enough to have it.
void MarkAsCopy(nb::handle capsule) {
  // How DLManagedTensorVersioned begins.
  struct Header {
    uint32_t version[2];
    void* context;
    void (*deleter)(void*);
    uint64_t flags;
  };
  constexpr char kName[] = "dltensor_versioned";
  constexpr uint64_t kIsCopied = 2;
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return;
  static_cast<Header*>(PyCapsule_GetPointer(capsule.ptr(), kName))->flags |=
      kIsCopied;
}

// None if NumPy cannot show it.
nb::object ToNumpy(nb::pointer_and_handle<Batch> batch, int feature,
                   bool offsets) {
  const Tensor tensor = PartOf(*batch.p, feature, offsets);
  if (batch.p->device().is_cuda() || tensor.dtype == DType::kBfloat16)
    return nb::none();
  return View<nb::numpy>(tensor, {}, batch.h).cast();
}

nb::list Split(const Batch& batch, int count) {
  nb::list parts;
  for (const MicroBatch& part : batch.Split(count))
    parts.append(nb::make_tuple(part.rows.begin, part.rows.end));
  return parts;
}

nb::list Records(const Batch& batch) {
  nb::list records;
  for (const RecordRef& at : batch.records())
    records.append(nb::make_tuple(at.row, at.source, at.record, at.pass,
                                  at.offset, at.length));
  return records;
}

std::optional<int64_t> MaxSeqlenIfAny(const Batch& batch) {
  // Only a batch with this feature can have one, so no other pays for a throw.
  if (std::ranges::count(batch.schema(), "segment_lengths", &Feature::name) ==
      0)
    return std::nullopt;
  try {
    return batch.max_seqlen();
  } catch (const std::logic_error&) {
    return std::nullopt;
  }
}

std::string Show(const Batch& batch, std::vector<std::string> features,
                 uint64_t rows, uint64_t values, nb::handle decode) {
  ShowOptions options = {std::move(features), rows, values};
  if (!decode.is_none())
    options.decode = [decode](const std::vector<int64_t>& tokens) {
      return Text(nb::cast<nb::bytes>(decode(tokens)));
    };
  return Check(ShowText(batch, options));
}

nb::bytes Picture(const Batch& batch, std::vector<std::string> features,
                  uint64_t rows) {
  const std::string png =
      Check(ShowPicture(batch, {std::move(features), rows}));
  return nb::bytes(png.data(), png.size());
}

}  // namespace

void DefineBatch(nb::module_& module) {
  nb::class_<Tally>(module, "Tally")
      .def("__init__",
           [](Tally* tally, uint64_t elements, uint64_t masked,
              const std::string& order, const std::string& content,
              const SourceCounts& sources) {
             new (tally)
                 Tally{elements, masked, Check(Checksum::FromHex(order)),
                       Check(Checksum::FromHex(content))};
             for (const auto& [name, counts] : sources)
               tally->sources[name] = {counts.first, counts.second};
           })
      .def("__add__", [](const Tally& a, const Tally& b) { return a + b; })
      .def("fields", [](const Tally& tally) {
        return nb::make_tuple(tally.elements, tally.masked, tally.order.ToHex(),
                              tally.content.ToHex(), CountsOf(tally.sources));
      });

  module.def("mark_as_copy", MarkAsCopy);
  module.attr("MASK") = kMask;
  module.attr("CU_SEQLENS") = kCuSeqlens;
  nb::class_<Batch>(module, "Batch")
      .def_prop_ro("epoch", &Batch::epoch)
      .def_prop_ro("step", &Batch::step)
      .def_prop_ro("replica", &Batch::replica)
      .def_prop_ro("rows", &Batch::rows)
      .def_prop_ro("first_row", &Batch::first_row)
      .def_prop_ro("global_rows", &Batch::global_rows)
      .def_prop_ro("cuda_index",
                   [](const Batch& batch) { return batch.device().cuda_index; })
      .def("tally", [](const Batch& batch) { return batch.tally(); })
      .def("records", Records)
      .def("save",
           [](const Batch& batch) {
             absl::StatusOr<Checkpoint> checkpoint;
             WithoutGil([&] { checkpoint = batch.Save(); });
             return Check(std::move(checkpoint));
           })
      .def_prop_ro("max_seqlen", MaxSeqlenIfAny)
      .def("show", Show, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("picture", Picture)
      .def("is_ragged",
           [](const Batch& batch, size_t feature) {
             return batch[feature].offsets != nullptr;
           })
      .def("split", Split)
      .def("numpy", ToNumpy)
      .def("dlpack",
           [](nb::pointer_and_handle<Batch> batch, int feature, bool offsets) {
             return View<nb::array_api>(PartOf(*batch.p, feature, offsets),
                                        batch.p->device(), batch.h);
           })
      .def("copy_on_host",
           [](const Batch& batch, int feature, bool offsets) {
             return CopyOnHost(PartOf(batch, feature, offsets));
           })
      .def("describe",
           [](const Batch& batch, int feature, bool offsets) {
             const Tensor tensor = PartOf(batch, feature, offsets);
             return nb::make_tuple(ToString(tensor.dtype), tensor.shape);
           })
      .def("use_on_stream", [](const Batch& batch, uintptr_t stream) {
        Check(batch.UseOnStream(reinterpret_cast<CUstream_st*>(stream)));
      });
}

}  // namespace isofeed::python
