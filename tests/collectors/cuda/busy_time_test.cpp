#include "collectors/cuda/busy_time.hpp"

#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

using Nanoseconds = std::map<std::uint64_t, std::uint64_t>;
constexpr std::uint64_t kDate = 1'700'000'000'000'000;
constexpr std::uint64_t kMillion = 1'000'000;

struct Estimate {
  Nanoseconds after(std::uint64_t seconds, const std::vector<nvml::Sample>& samples) {
    return busy.take(samples, kDate + (seconds * kMillion), Time{std::chrono::seconds{seconds}})
        .nanoseconds;
  }

  cuda::BusyTime busy{kDate, Time{}};
};

}  // namespace

TEST_CASE_METHOD(Estimate, "nvml: a sample counts once and for the time since the last") {
  const nvml::Sample first{7, kDate + kMillion, 50, {}};
  CHECK(after(1, {first}) == Nanoseconds{{7, 500'000'000}});
  CHECK(after(2, {first}).empty());
  CHECK(after(3, {{7, kDate + (3 * kMillion), 25, {}}}) == Nanoseconds{{7, 500'000'000}});
}

TEST_CASE_METHOD(Estimate, "nvml: idle time is not billed to the next process") {
  CHECK(after(100, {}).empty());
  CHECK(after(101, {{7, kDate + (101 * kMillion), 100, {}}}) == Nanoseconds{{7, 2'000'000'000}});
}

TEST_CASE_METHOD(Estimate, "nvml: processes share no more than the whole time") {
  CHECK(after(1, {{7, kDate + kMillion, 100, {}}, {8, kDate + kMillion, 100, {}}}) ==
        Nanoseconds{{7, 500'000'000}, {8, 500'000'000}});
}

TEST_CASE_METHOD(Estimate, "nvml: setting the date makes no busy time") {
  const std::uint64_t date = kDate + (3600 * kMillion);
  const std::vector<nvml::Sample> samples{{7, date, 100, {}}};
  CHECK(busy.take(samples, date, Time{1s}).nanoseconds == Nanoseconds{{7, 1'000'000'000}});
}

}  // namespace accelstat::test
