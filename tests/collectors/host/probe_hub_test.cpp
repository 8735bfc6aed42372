#include "collectors/host/probe_server/probe_hub.hpp"

#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

struct Hub {
  Hub() { hub.subscribe("d", wire::Platform::rocm); }

  host::ProbeHub hub;
  host::IdentityPtr who = std::make_shared<host::Identity>();
};

}  // namespace

TEST_CASE_METHOD(Hub, "hub: one tenant's flood takes no name from another's work") {
  for (std::uint64_t count = 1; count <= 40'000; ++count) {
    hub.add("d", {1, 1, count, who}, host::LaunchTotals{1});
    hub.add("d", 1, {std::make_shared<host::Identity>(), 0, "flood"}, {1, 1});
  }
  hub.add("d", {2, 2, 7, who}, host::LaunchTotals{3});
  hub.add("d", 2, {who, 0, "decode"}, {5, 1});
  const host::ProbeBatch batch = hub.take("d");
  CHECK(batch.kernels.at({2, 2, 7, who}).executions == 3);
  CHECK(batch.ranges.by_key.at({who, 0, "decode"}).completed == 5);
  CHECK(batch.kernels.size() < 33'000);
  CHECK(batch.ranges.by_key.size() < 33'000);
}

TEST_CASE_METHOD(Hub, "hub: the queue of a stalled device is bounded however many tenants come") {
  for (std::uint64_t tenant = 1; tenant <= 70'000; ++tenant)
    hub.add("d", {tenant, tenant, 1, who}, host::LaunchTotals{1});
  const host::ProbeBatch batch = hub.take("d");
  CHECK(batch.kernels.size() == 65'536);
  CHECK(batch.losses.at(kQueueLoss) == 70'000 - 65'536);
}

TEST_CASE_METHOD(Hub, "hub: time that would wrap within a poll is a loss") {
  for (int count = 0; count < 4096; ++count) {
    hub.add("d", {1, 1, 1, who}, host::LaunchTotals{1, wire::kMostNanoseconds});
    hub.add("d", 1, {who, 0, "long"}, {1, wire::kMostNanoseconds});
  }
  const host::ProbeBatch batch = hub.take("d");
  CHECK(batch.kernels.begin()->second.nanoseconds == 4095 * wire::kMostNanoseconds);
  CHECK(batch.ranges.by_key.begin()->second.nanoseconds == 4095 * wire::kMostNanoseconds);
  CHECK(batch.losses.at(kImplausibleLoss) == 2);
}

}  // namespace accelstat::test
