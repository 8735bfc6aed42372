#include "collectors/cuda/gpm.hpp"

#include <cmath>
#include <utility>

#include "collectors/cuda/nvml_status.hpp"

namespace accelstat::nvml {
namespace {

/// nvml.h asks for more than 100 ms. The rest allows for a late call.
constexpr Duration kBetweenGpmSamples = std::chrono::milliseconds{200};

}  // namespace

Result<void> check_gpm(const Api& api, Device gpu) {
  GpmSupport support;
  auto asked = ask(api, "nvmlGpmQueryDeviceSupport", api.gpm_query_support, gpu, &support);
  if (asked ? support.is_supported != 0 : api.gpm_query_support == nullptr) return asked;
  if (!asked && asked.error().reason != Reason::unsupported) return asked;
  return fail(Reason::unsupported, "this GPU has no GPM, which came with Hopper");
}

GpmSampler::~GpmSampler() {
  for (GpmSample sample : samples_) {
    if (sample != nullptr && api_.gpm_free != nullptr) api_.gpm_free(sample);
  }
}

Result<Activity> GpmSampler::take(const Request& request) {
  if (sampled_at_ < request.awake_since) sampled_at_.reset();
  if (sampled_at_ && request.now - *sampled_at_ < kBetweenGpmSamples)
    return Activity{.is_too_soon = true};
  const std::optional<Time> before = std::exchange(sampled_at_, std::nullopt);
  if (const auto sampled = sample(); !sampled) return Failure{needing_privilege(sampled.error())};
  sampled_at_ = request.now;
  return before ? compare(request.now - *before) : Activity{};
}

Result<void> GpmSampler::sample() {
  std::swap(samples_[0], samples_[1]);
  GpmSample& newer = samples_[1];
  if (newer == nullptr) {
    if (auto made = ask(api_, "nvmlGpmSampleAlloc", api_.gpm_allocate, &newer); !made) return made;
  }
  return instance_ ? ask(api_, "nvmlGpmMigSampleGet", api_.gpm_sample_mig, gpu_, *instance_, newer)
                   : ask(api_, "nvmlGpmSampleGet", api_.gpm_sample, gpu_, newer);
}

Result<Activity> GpmSampler::compare(Duration between) const {
  constexpr std::array kWanted{std::pair{kGpmAnyWork, &Activity::busy},
                               std::pair{kGpmMultiprocessors, &Activity::cores},
                               std::pair{kGpmTensor, &Activity::tensor}};
  GpmRequest request{.count = kWanted.size(), .older = samples_[0], .newer = samples_[1]};
  for (std::size_t at = 0; at < kWanted.size(); ++at)
    request.metrics.at(at).id = kWanted.at(at).first;
  const auto asked = ask(api_, "nvmlGpmMetricsGet", api_.gpm_get_metrics, &request).and_then([&] {
    // An instance has no other busy time.
    return instance_ ? check(api_, "nvmlGpmMetricsGet", request.metrics[0].status) : Result<void>{};
  });
  if (!asked) return Failure{needing_privilege(asked.error())};

  Activity activity;
  for (std::size_t at = 0; at < kWanted.size(); ++at) {
    const GpmMetric& metric = request.metrics.at(at);
    if (metric.status != kSuccess) continue;
    if (metric.percent >= 0 && metric.percent <= 100) {
      activity.*kWanted.at(at).second = static_cast<std::uint64_t>(
          std::llround(static_cast<double>(between.count()) * metric.percent / 100));
    } else {
      ++activity.implausible;
    }
  }
  return activity;
}

}  // namespace accelstat::nvml
