#include "src/transforms/convert_row.h"

#include <cstring>

namespace isofeed::internal {

namespace {

template <typename From, typename To>
void ConvertEachValue(const ConvertPlan& shared_plan,
                      absl::Span<const RowToConvert> rows) {
  const ConvertPlan plan = shared_plan;
  for (const auto [in, out, count] : rows) {
    for (uint32_t i = 0; i < count; ++i) {
      const auto [index, channel] = OriginOfValue(plan, i, count);
      reinterpret_cast<To*>(out)[i] =
          ConvertValue<To>(plan, LoadValue<From>(in, index), channel);
    }
  }
}

}  // namespace

ConvertRows ScalarConverter(const ConvertPlan& plan) {
  ConvertRows converter = nullptr;
  VisitType(plan.from, [&](auto from) {
    VisitType(plan.to, [&](auto to) {
      converter = &ConvertEachValue<decltype(from), decltype(to)>;
    });
  });
  return converter;
}

uint64_t FromDouble(DType dtype, double value) {
  uint64_t bits = 0;
  VisitType(dtype, [&](auto to) {
    to = CastValue<decltype(to)>(value);
    std::memcpy(&bits, &to, sizeof(to));
  });
  return bits;
}

double ToDouble(DType dtype, const void* value) {
  const ConvertPlan plan = {.from = dtype, .to = DType::kFloat64};
  double result = 0;
  VisitType(dtype, [&](auto from) {
    result = ConvertValue<double>(
        plan,
        LoadValue<decltype(from)>(static_cast<const std::byte*>(value), 0), 0);
  });
  return result;
}

}  // namespace isofeed::internal
