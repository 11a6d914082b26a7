#include "src/formats/tables/arrow_module/leaves.h"

#include <algorithm>
#include <optional>
#include <sstream>
#include <string>
#include <utility>

#include "arrow/extension/fixed_shape_tensor.h"
#include "arrow/extension_type.h"
#include "arrow/type.h"
#include "arrow/util/key_value_metadata.h"

namespace isofeed::internal {

namespace {

using arrow::Type;

std::optional<DType> NumberTypeOf(Type::type id) {
  switch (id) {
    case Type::BOOL:
      return DType::kBool;
    case Type::UINT8:
      return DType::kUint8;
    case Type::INT8:
      return DType::kInt8;
    case Type::UINT16:
      return DType::kUint16;
    case Type::INT16:
      return DType::kInt16;
    case Type::UINT32:
      return DType::kUint32;
    case Type::INT32:
    case Type::DATE32:
    case Type::TIME32:
      return DType::kInt32;
    case Type::UINT64:
      return DType::kUint64;
    case Type::INT64:
    case Type::DATE64:
    case Type::TIME64:
    case Type::TIMESTAMP:
    case Type::DURATION:
      return DType::kInt64;
    case Type::HALF_FLOAT:
      return DType::kFloat16;
    case Type::FLOAT:
      return DType::kFloat32;
    case Type::DOUBLE:
      return DType::kFloat64;
    default:
      return arrow::is_decimal(id) ? std::optional(DType::kFloat64)
                                   : std::nullopt;
  }
}

void DescribeValues(const arrow::DataType& type, TableColumn& column) {
  using Kind = TableColumn::Kind;
  const Type::type id = type.id();
  if (const std::optional<DType> dtype = NumberTypeOf(id)) {
    column.kind = Kind::kNumbers;
    column.dtype = *dtype;
    if (id != Type::BOOL && !arrow::is_numeric(id))
      column.meaning = type.ToString();
  } else if (id == Type::FIXED_SIZE_BINARY && type.byte_width() > 0) {
    column.kind = Kind::kBytes;
    column.shape.push_back(type.byte_width());
  } else if (arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id)) {
    const bool text = arrow::is_string(id) || id == Type::STRING_VIEW;
    column.kind = text ? Kind::kText : Kind::kBytes;
    column.shape.push_back(kVariable);
  } else if (id == Type::NA) {
    column.kind = Kind::kNull;
  }
}

// Hugging Face stores Array2D to Array5D as lists of lists, and their shape in
// metadata such as [[null, 28], "float32"].
std::vector<int64_t> HuggingFaceExtents(const arrow::Field& field) {
  const auto& metadata = field.metadata();
  if (metadata == nullptr || !metadata->Get("ARROW:extension:name")
                                  .ValueOr("")
                                  .starts_with("datasets.features."))
    return {};
  const std::string json =
      metadata->Get("ARROW:extension:metadata").ValueOr("");
  if (!json.starts_with("[[")) return {};
  std::vector<int64_t> extents;
  std::istringstream list(json.substr(2, json.find(']') - 2));
  for (std::string item; std::getline(list, item, ',');) {
    int64_t extent = 0;
    std::istringstream(item) >> extent;
    extents.push_back(extent > 0 ? extent : kVariable);
  }
  return extents;
}

struct LeafLister {
  void AddField(const arrow::Field& field, TableColumn column, LeafPath path) {
    const std::vector<int64_t> promised = HuggingFaceExtents(field);
    if (!promised.empty()) {
      path.extents = column.shape;
      path.extents.insert(path.extents.end(), promised.begin(), promised.end());
    }
    column.may_have_nulls |= field.nullable();
    AddType(*field.type(), std::move(column), std::move(path));
  }

  // Arrow has refused a schema that is nested deeply enough to fill the stack.
  void AddType(const arrow::DataType& type, TableColumn column, LeafPath path) {
    switch (type.id()) {
      case Type::STRUCT:
        for (int i = 0; i < type.num_fields(); ++i) {
          TableColumn child = column;
          child.name += "." + type.field(i)->name();
          path.children.push_back(i);
          AddField(*type.field(i), std::move(child), path);
          path.children.pop_back();
        }
        return;
      case Type::LIST:
      case Type::LARGE_LIST:
      case Type::LIST_VIEW:
      case Type::LARGE_LIST_VIEW:
      case Type::MAP:
      case Type::FIXED_SIZE_LIST:
        column.shape.push_back(ExtentOf(type, path, column.shape.size()));
        column.type += "list of ";
        return AddField(*type.field(0), std::move(column), std::move(path));
      case Type::DICTIONARY:
        path.has_dictionary = true;
        return AddType(
            *static_cast<const arrow::DictionaryType&>(type).value_type(),
            std::move(column), std::move(path));
      case Type::RUN_END_ENCODED:
        return AddField(*type.field(1), std::move(column), std::move(path));
      case Type::EXTENSION:
        return AddExtension(static_cast<const arrow::ExtensionType&>(type),
                            std::move(column), std::move(path));
      default:
        column.type += type.ToString();
        DescribeValues(type, column);
        columns.push_back(std::move(column));
        paths.push_back(std::move(path));
    }
  }

  static int64_t ExtentOf(const arrow::DataType& list, const LeafPath& path,
                          size_t depth) {
    if (list.id() != Type::FIXED_SIZE_LIST)
      return depth < path.extents.size() ? path.extents[depth] : kVariable;
    const int size =
        static_cast<const arrow::FixedSizeListType&>(list).list_size();
    return size > 0 ? size : kVariable;
  }

  void AddExtension(const arrow::ExtensionType& type, TableColumn column,
                    LeafPath path) {
    const size_t depth = column.shape.size();
    const size_t first = columns.size();
    AddType(*type.storage_type(), std::move(column), std::move(path));
    if (type.extension_name() != "arrow.fixed_shape_tensor" ||
        columns.size() != first + 1)
      return;
    // A tensor is stored as one flat list, in the order of its `shape`.
    const auto& tensor =
        static_cast<const arrow::extension::FixedShapeTensorType&>(type);
    if (tensor.shape().empty() || std::ranges::min(tensor.shape()) < 1) return;
    std::vector<int64_t>& shape = columns.back().shape;
    shape.insert(shape.erase(shape.begin() + depth), tensor.shape().begin(),
                 tensor.shape().end());
  }

  std::vector<TableColumn>& columns;
  std::vector<LeafPath>& paths;
};

}  // namespace

void ListLeaves(const arrow::Schema& schema, std::vector<TableColumn>& columns,
                std::vector<LeafPath>& paths) {
  for (int i = 0; i < schema.num_fields(); ++i) {
    LeafLister{columns, paths}.AddField(
        *schema.field(i), {.name = schema.field(i)->name()}, {.field = i});
  }
}

}  // namespace isofeed::internal
