#include "src/formats/text/json_line.h"

#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "src/base/status.h"
#include "src/formats/text/line_index.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

size_t JsonNames::Add(std::string_view name) {
  for (size_t dot = name.find('.'); dot != std::string_view::npos;
       dot = name.find('.', dot + 1))
    entries_[std::string(name.substr(0, dot))].has_fields = true;
  Entry& entry = entries_[std::string(name)];
  if (entry.slot == kNoSlot) {
    entry.slot = names_.size();
    names_.emplace_back(name);
  }
  return entry.slot;
}

#define ISOFEED_TRY_JSON(expression)                                 \
  do {                                                               \
    if (const simdjson::error_code code = (expression)) return code; \
  } while (false)

class JsonLineParser::State {
 public:
  absl::Status Parse(std::string_view line, Chooser choose, Strings strings) {
    for (const size_t slot : filled) is_filled[slot] = false;
    filled.clear();
    name_.clear();
    strings_ = strings;
    // Files that were joined with `cat` keep their marks.
    if (line.starts_with(kLeadingByteOrderMark))
      line.remove_prefix(kLeadingByteOrderMark.size());
    // simdjson reads past the end, and trusts the bytes not to change, which a
    // mapped file cannot promise.
    copy_.assign(line).append(simdjson::SIMDJSON_PADDING, ' ');
    const simdjson::error_code error = ParseCopy(line.size(), choose);
    if (error == simdjson::SUCCESS) return absl::OkStatus();
    if (error == simdjson::MEMALLOC) {
      return absl::ResourceExhaustedError(
          absl::StrCat("there is not enough memory to parse its ", line.size(),
                       " bytes; allow the process more, or split the line"));
    }
    return Damaged(QuoteBytes(line), " ", Fault(error),
                   "; correct or remove the line");
  }

  std::vector<JsonValue> values;
  std::vector<bool> is_filled;
  std::vector<size_t> filled;

 private:
  using Kind = JsonValue::Kind;
  using Type = simdjson::ondemand::json_type;
  using Value = simdjson::ondemand::value;

  // Objects and lists that lie deeper are not looked into.
  static constexpr size_t kMaxDepth = 64;

  static const char* Fault(simdjson::error_code error) {
    switch (error) {
      case simdjson::INCORRECT_TYPE:
        return "is not a valid JSON object";
      case simdjson::UTF8_ERROR:
        return "is not UTF-8";
      case simdjson::UNCLOSED_STRING:
      case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
        return "is not valid JSON: it does not end where its object does";
      case simdjson::UNESCAPED_CHARS:
        return "is not valid JSON: a string has a raw control character";
      case simdjson::STRING_ERROR:
        return "is not valid JSON: a string has a bad escape, or half of a "
               "surrogate pair";
      case simdjson::NUMBER_ERROR:
        return "has a number that is malformed, or too large for 64 bits";
      case simdjson::TRAILING_CONTENT:
        return "is not valid JSON: more follows its object";
      default:
        return "is not valid JSON";
    }
  }

  simdjson::error_code ParseCopy(size_t size, Chooser choose) {
    simdjson::ondemand::document document;
    ISOFEED_TRY_JSON(
        parser_.iterate(copy_.data(), size, copy_.size()).get(document));
    simdjson::ondemand::object object;
    ISOFEED_TRY_JSON(document.get_object().get(object));
    ISOFEED_TRY_JSON(ReadFields(object, choose, 1));
    // There is a location only if something is left.
    return document.current_location().error() == simdjson::SUCCESS
               ? simdjson::TRAILING_CONTENT
               : simdjson::SUCCESS;
  }

  // `name_` holds the object's own name and a dot, or nothing at the top.
  simdjson::error_code ReadFields(simdjson::ondemand::object& object,
                                  Chooser choose, size_t depth) {
    const size_t prefix = name_.size();
    for (auto result : object) {
      simdjson::ondemand::field field;
      ISOFEED_TRY_JSON(std::move(result).get(field));
      std::string_view key;
      ISOFEED_TRY_JSON(field.unescaped_key().get(key));
      name_.resize(prefix);
      const JsonNames::Entry entry =
          choose(depth == 1 ? key : std::string_view(name_ += key));
      if (entry.slot == JsonNames::kNoSlot && !entry.has_fields) continue;
      Type type = Type::null;
      ISOFEED_TRY_JSON(TypeOf(field.value(), type));
      if (entry.slot != JsonNames::kNoSlot)
        ISOFEED_TRY_JSON(ReadValue(field.value(), type, Fill(entry.slot)));
      if (type != Type::object || !entry.has_fields || depth == kMaxDepth)
        continue;
      simdjson::ondemand::object inner;
      ISOFEED_TRY_JSON(field.value().get_object().get(inner));
      name_.resize(prefix);
      (name_ += key) += '.';
      ISOFEED_TRY_JSON(ReadFields(inner, choose, depth + 1));
    }
    return simdjson::SUCCESS;
  }

  JsonValue& Fill(size_t slot) {
    if (slot >= values.size()) {
      values.resize(slot + 1);
      is_filled.resize(slot + 1);
    }
    if (!is_filled[slot]) filled.push_back(slot);
    is_filled[slot] = true;
    JsonValue& out = values[slot];
    out.kind = Kind::kNull;
    out.text = {};
    out.strings.clear();
    out.numbers.clear();
    out.extents.clear();
    return out;
  }

  static std::string_view TokenOf(Value& value) {
    const std::string_view token = value.raw_json_token();
    return token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
  }

  // Python's json writes NaN and Infinity, which are not JSON.
  static simdjson::error_code TypeOf(Value& value, Type& type) {
    const simdjson::error_code error = value.type().get(type);
    if (error == simdjson::SUCCESS) return error;
    type = Type::number;
    return TokenOf(value) == "NaN" || TokenOf(value) == "Infinity"
               ? simdjson::SUCCESS
               : error;
  }

  static simdjson::error_code AppendNumber(Value& value, JsonValue& out) {
    simdjson::ondemand::number number;
    if (value.get_number().get(number) != simdjson::SUCCESS) {
      const std::string_view token = TokenOf(value);
      constexpr double kInfinity = std::numeric_limits<double>::infinity();
      if (token == "NaN") {
        out.numbers.emplace_back(std::numeric_limits<double>::quiet_NaN());
      } else if (token == "Infinity" || token == "-Infinity") {
        out.numbers.emplace_back(token[0] == '-' ? -kInfinity : kInfinity);
      } else {
        return simdjson::NUMBER_ERROR;
      }
    } else if (number.is_int64()) {
      out.numbers.emplace_back(number.get_int64());
    } else if (number.is_uint64()) {
      out.numbers.emplace_back(number.get_uint64());
    } else {
      out.numbers.emplace_back(number.get_double());
    }
    return simdjson::SUCCESS;
  }

  static simdjson::error_code AppendScalar(Value& value, Type type,
                                           JsonValue& out) {
    const Kind kind = type == Type::number ? Kind::kNumbers : Kind::kBools;
    if (!out.numbers.empty() && out.kind != kind)
      return GiveUp(out, "a list of both numbers and bools");
    out.kind = kind;
    if (type == Type::number) return AppendNumber(value, out);
    bool truth = false;
    ISOFEED_TRY_JSON(value.get_bool().get(truth));
    out.numbers.emplace_back(int64_t{truth});
    return simdjson::SUCCESS;
  }

  static simdjson::error_code GiveUp(JsonValue& out, const char* what) {
    out.kind = Kind::kOther;
    out.text = what;
    return simdjson::SUCCESS;
  }

  simdjson::error_code ReadString(Value& value, std::string_view& text) const {
    return strings_ == Strings::kDecode ? value.get_string().get(text)
                                        : simdjson::SUCCESS;
  }

  simdjson::error_code ReadValue(Value& value, Type type, JsonValue& out) {
    switch (type) {
      case Type::null:
        return TokenOf(value) == "null" ? simdjson::SUCCESS
                                        : simdjson::N_ATOM_ERROR;
      case Type::object:
        out.kind = Kind::kObject;
        return simdjson::SUCCESS;
      case Type::string:
        out.kind = Kind::kString;
        return ReadString(value, out.text);
      case Type::array:
        out.kind = Kind::kNumbers;
        return ReadList(value, 0, out);
      default:
        return AppendScalar(value, type, out);
    }
  }

  // An extent is -1 until the first list at its depth has ended.
  simdjson::error_code ReadList(Value& value, size_t depth, JsonValue& out) {
    static constexpr char kRagged[] = "lists of different lengths or depths";
    if (depth == out.extents.size()) {
      if (!out.numbers.empty()) return GiveUp(out, kRagged);
      if (depth == kMaxDepth) return GiveUp(out, "lists over 64 deep");
      out.extents.push_back(-1);
    }
    simdjson::ondemand::array list;
    ISOFEED_TRY_JSON(value.get_array().get(list));
    int64_t count = 0;
    for (auto result : list) {
      Value element;
      ISOFEED_TRY_JSON(result.get(element));
      ++count;
      if (out.kind == Kind::kOther) continue;
      Type type = Type::null;
      ISOFEED_TRY_JSON(TypeOf(element, type));
      if (type == Type::string && depth == 0 &&
          out.strings.size() + 1 == static_cast<size_t>(count)) {
        out.kind = Kind::kStrings;
        ISOFEED_TRY_JSON(ReadString(element, out.strings.emplace_back()));
      } else if (type == Type::object || type == Type::null) {
        GiveUp(out, type == Type::object ? "a list of objects"
                                         : "a list with a null");
      } else if (type == Type::string || out.kind == Kind::kStrings) {
        GiveUp(out, "strings in nested lists or among other values");
      } else if (type == Type::array) {
        ISOFEED_TRY_JSON(ReadList(element, depth + 1, out));
      } else if (depth + 1 != out.extents.size()) {
        GiveUp(out, kRagged);
      } else {
        ISOFEED_TRY_JSON(AppendScalar(element, type, out));
      }
    }
    const int64_t earlier = std::exchange(out.extents[depth], count);
    if (earlier != -1 && earlier != count && out.kind != Kind::kOther)
      return GiveUp(out, kRagged);
    return simdjson::SUCCESS;
  }

  simdjson::ondemand::parser parser_;
  std::string copy_;
  std::string name_;
  Strings strings_ = Strings::kDecode;
};

#undef ISOFEED_TRY_JSON

JsonLineParser::JsonLineParser() : state_(std::make_unique<State>()) {}
JsonLineParser::~JsonLineParser() = default;

absl::Status JsonLineParser::Parse(std::string_view line, Chooser choose,
                                   Strings strings) {
  return state_->Parse(line, choose, strings);
}

const std::vector<size_t>& JsonLineParser::filled_slots() const {
  return state_->filled;
}

const JsonValue* JsonLineParser::ValueOf(size_t slot) const {
  return slot < state_->is_filled.size() && state_->is_filled[slot]
             ? &state_->values[slot]
             : nullptr;
}

}  // namespace isofeed::internal
