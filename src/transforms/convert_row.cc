#include "src/transforms/convert_row.h"

namespace isofeed::internal {

namespace {

template <typename From, typename To>
void ConvertEachValue(const ConvertPlan& shared_plan, const std::byte* in,
                      std::byte* out, uint32_t count) {
  const ConvertPlan plan = shared_plan;
  const auto load = [in](uint32_t index) { return LoadValue<From>(in, index); };
  for (uint32_t i = 0; i < count; ++i)
    reinterpret_cast<To*>(out)[i] = ConvertValue<To>(plan, load, i, count);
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
