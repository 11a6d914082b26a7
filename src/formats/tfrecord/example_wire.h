#ifndef ISOFEED_SRC_FORMATS_TFRECORD_EXAMPLE_WIRE_H_
#define ISOFEED_SRC_FORMATS_TFRECORD_EXAMPLE_WIRE_H_

// Walks the wire format of tf.train.Example and SequenceExample in place. The
// Protocol Buffers library would allocate for every feature of every record.

#include <cstdint>
#include <string_view>
#include <utility>

#include "src/store/bytes.h"

namespace isofeed::internal {

struct WireField {
  enum Type : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

  bool Is(uint64_t number, Type type) const { return tag == number * 8 + type; }

  uint64_t tag = 0;
  uint64_t varint = 0;
  // Of any type but a varint.
  std::string_view bytes;
};

class WireReader {
 public:
  explicit WireReader(std::string_view message)
      : next_(message.data()), end_(message.data() + message.size()) {}

  bool done() const { return next_ == end_; }
  std::string_view rest() const {
    return {next_, static_cast<size_t>(end_ - next_)};
  }

  // These return false if the message is malformed.
  [[gnu::always_inline]] bool ReadVarint(uint64_t& value) {
    if (done()) return false;
    value = static_cast<uint8_t>(*next_++);
    if (value < 0x80) return true;
    value &= 0x7F;
    for (int shift = 7; shift < 70 && !done(); shift += 7) {
      const auto byte = static_cast<uint8_t>(*next_++);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return true;
    }
    return false;
  }

  [[gnu::always_inline]] bool ReadField(WireField& field) {
    if (!ReadVarint(field.tag) || field.tag < 8) return false;
    const uint64_t type = field.tag % 8;
    uint64_t size = type == WireField::kFixed32 ? 4 : 8;
    if (type == WireField::kBytes) {
      if (!ReadVarint(size)) return false;
    } else if (type == WireField::kVarint) {
      return ReadVarint(field.varint);
    } else if (type != WireField::kFixed32 && type != WireField::kFixed64) {
      return false;
    }
    if (size > rest().size()) return false;
    field.bytes = {next_, size};
    next_ += size;
    return true;
  }

  // Reads a field of bytes if it is the next, and leaves the reader anywhere if
  // not. The functions for the layout that every writer uses build on this.
  [[gnu::always_inline]] bool ReadBytes(int number, std::string_view& bytes) {
    if (end_ - next_ < 2 || next_[0] != number * 8 + WireField::kBytes)
      return false;
    uint64_t size = static_cast<uint8_t>(next_[1]);
    if (size < 0x80) {
      next_ += 2;
    } else if (end_ - next_ > 2 && (next_[2] & 0x80) == 0) {
      size += (next_[2] - 1) * 0x80;
      next_ += 3;
    } else {
      ++next_;
      if (!ReadVarint(size)) return false;
    }
    if (size > rest().size()) return false;
    bytes = {next_, size};
    next_ += size;
    return true;
  }

 private:
  const char* next_;
  const char* end_;
};

// The functions below return false if the bytes are malformed, or as soon as
// `visit` does. They skip unknown fields.

template <typename Visit>
[[gnu::always_inline]] inline bool ForEachField(std::string_view message,
                                                const Visit& visit) {
  WireField field;
  for (WireReader reader(message); !reader.done();) {
    if (!reader.ReadField(field) || !visit(field)) return false;
  }
  return true;
}

// Calls visit(bytes) for each field 1 of that type.
template <typename Visit>
[[gnu::always_inline]] inline bool ForEachItem(std::string_view message,
                                               const Visit& visit) {
  return ForEachField(message, [&](const WireField& field) {
    return !field.Is(1, WireField::kBytes) || visit(field.bytes);
  });
}

// Replaces a message by its only field, if that has this number and is bytes.
[[gnu::always_inline]] inline bool Unwrap(int number,
                                          std::string_view& message) {
  WireReader reader(message);
  return reader.ReadBytes(number, message) && reader.done();
}

// Calls visit(key, feature) for each entry of an Example in the usual layout.
// Returns false at anything else, perhaps after some calls.
template <typename Visit>
[[gnu::always_inline]] inline bool ForEachUsualEntry(std::string_view example,
                                                     const Visit& visit) {
  if (!Unwrap(1, example)) return false;
  for (WireReader entries(example); !entries.done();) {
    std::string_view entry;
    std::string_view key;
    std::string_view feature;
    if (!entries.ReadBytes(1, entry)) return false;
    WireReader fields(entry);
    if (!fields.ReadBytes(1, key) || !fields.ReadBytes(2, feature) ||
        !fields.done())
      return false;
    visit(key, feature);
  }
  return true;
}

// An Example has only the first.
enum class Section { kContext, kFeatureLists };

// Calls visit(section, key, value), where the value is a Feature in the context
// and a FeatureList otherwise.
template <typename Visit>
[[gnu::noinline]] bool ForEachExampleEntry(std::string_view example,
                                           const Visit& visit) {
  return ForEachField(example, [&](const WireField& map) {
    const bool context = map.Is(1, WireField::kBytes);
    if (!context && !map.Is(2, WireField::kBytes)) return true;
    return ForEachItem(map.bytes, [&](std::string_view entry) {
      std::string_view key = entry.substr(0, 0);
      std::string_view value = key;
      return ForEachField(entry,
                          [&](const WireField& field) {
                            if (field.Is(1, WireField::kBytes))
                              key = field.bytes;
                            if (!field.Is(2, WireField::kBytes)) return true;
                            // No writer splits a value, and TensorFlow refuses
                            // it too.
                            return std::exchange(value, field.bytes).empty();
                          }) &&
             visit(context ? Section::kContext : Section::kFeatureLists, key,
                   value);
    });
  });
}

// The numbers are those of Feature's fields.
enum class ValueKind : uint8_t { kNone, kBytes, kFloat, kInt64 };

inline const char* NameOf(ValueKind kind) {
  constexpr const char* kNames[] = {"nothing", "bytes", "float", "int64"};
  return kNames[static_cast<int>(kind)];
}

// The values of one Feature.
class ValueList {
 public:
  // Lists of one kind add up, and one of another kind replaces them.
  bool Parse(std::string_view feature) {
    WireField field;
    for (WireReader reader(feature); !reader.done();) {
      const std::string_view from_here = reader.rest();
      if (!reader.ReadField(field)) return false;
      if (field.tag % 8 != WireField::kBytes || field.tag / 8 > 3) continue;
      const auto kind = static_cast<ValueKind>(field.tag / 8);
      if (std::exchange(kind_, kind) != kind) lists_ = from_here;
    }
    return true;
  }

  ValueKind kind() const { return kind_; }

  // For bytes, calls visit(string). For floats, calls it with runs of values.
  template <typename Visit>
  bool ForEachRun(const Visit& visit) const {
    return ForEachValueField([&](const WireField& field) {
      const bool packed = field.Is(1, WireField::kBytes);
      if (kind_ == ValueKind::kBytes) return !packed || visit(field.bytes);
      if (!packed && !field.Is(1, WireField::kFixed32)) return true;
      return field.bytes.size() % 4 == 0 && visit(field.bytes);
    });
  }

  template <typename Visit>
  bool ForEachInteger(const Visit& visit) const {
    return ForEachValueField([&](const WireField& field) {
      if (field.Is(1, WireField::kVarint))
        return visit(static_cast<int64_t>(field.varint));
      if (!field.Is(1, WireField::kBytes)) return true;
      uint64_t value = 0;
      for (WireReader packed(field.bytes); !packed.done();) {
        if (!packed.ReadVarint(value) || !visit(static_cast<int64_t>(value)))
          return false;
      }
      return true;
    });
  }

  // Sets the number of strings, floats or integers.
  bool Count(size_t& count) const {
    count = 0;
    if (kind_ == ValueKind::kInt64)
      return ForEachInteger([&](int64_t) { return ++count > 0; });
    return ForEachRun([&](std::string_view run) {
      count += kind_ == ValueKind::kFloat ? run.size() / 4 : 1;
      return true;
    });
  }

 private:
  template <typename Visit>
  bool ForEachValueField(const Visit& visit) const {
    return ForEachField(lists_, [&](const WireField& list) {
      return !list.Is(static_cast<uint64_t>(kind_), WireField::kBytes) ||
             ForEachField(list.bytes, visit);
    });
  }

  ValueKind kind_ = ValueKind::kNone;
  // The Feature's fields from the first list that counts.
  std::string_view lists_;
};

// Calls visit(values) for a context's Feature, or for each step of a list.
template <typename Visit>
bool ForEachStep(Section section, std::string_view value, const Visit& visit) {
  const auto step = [&](std::string_view feature) {
    ValueList values;
    return values.Parse(feature) && visit(values);
  };
  return section == Section::kContext ? step(value) : ForEachItem(value, step);
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TFRECORD_EXAMPLE_WIRE_H_
