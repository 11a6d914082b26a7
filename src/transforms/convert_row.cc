#include "src/transforms/convert_row.h"

namespace isofeed::internal {

namespace {

template <typename From, typename To>
void ConvertEachValue(const ConvertPlan& shared_plan, const std::byte* in,
                      std::byte* out, uint32_t count) {
  const ConvertPlan plan = shared_plan;
  for (uint32_t i = 0; i < count; ++i) {
    const auto [index, channel] = OriginOfValue(plan, i, count);
    reinterpret_cast<To*>(out)[i] =
        ConvertValue<To>(plan, LoadValue<From>(in, index), channel);
  }
}

}  // namespace

ConvertRow ScalarConverter(const ConvertPlan& plan) {
  ConvertRow converter = nullptr;
  VisitType(plan.from, [&](auto from) {
    VisitType(plan.to, [&](auto to) {
      converter = &ConvertEachValue<decltype(from), decltype(to)>;
    });
  });
  return converter;
}

}  // namespace isofeed::internal
