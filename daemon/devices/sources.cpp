// The one place in the daemon that lists the collectors.

#include "daemon/devices/sources.hpp"

#include <fmt/ranges.h>

#include <array>

#include "collectors/amd/kfd/collector.hpp"
#include "collectors/amd/kfd/topology.hpp"
#include "collectors/amd/sqtt/discover.hpp"
#include "collectors/amd/sqtt/live_collector.hpp"
#include "collectors/amd/sqtt/report.hpp"
#include "collectors/cuda/collector.hpp"
#include "collectors/cuda/discover.hpp"
#include "collectors/dpa/discover.hpp"
#include "collectors/dpa/reader.hpp"
#include "collectors/drm/discover.hpp"
#include "collectors/drm/oa/attribution.hpp"
#include "collectors/drm/oa/metrics.hpp"
#include "collectors/ranges/collector.hpp"
#include "collectors/ranges/report.hpp"
#include "collectors/simulated/amd_gpu.hpp"
#include "collectors/simulated/bluefield.hpp"
#include "collectors/simulated/intel_gpu.hpp"

namespace accelstat {
namespace {

Surveyor dpa_surveyor() {
  return {dpa::kName,
          [](const Settings& settings) { return settings.dpa.enabled && !settings.demo; },
          [finder = dpa::Finder{}]() mutable {
            const dpa::Inventory inventory = finder.look(Clock::now());
            Survey survey{
                [=](const Settings& settings) { return dpa::discover(inventory, settings.dpa); },
                {},
                inventory.notes};
            for (const auto& [address, capable] : inventory.capable) {
              survey.found.push_back(address);
            }
            return survey;
          }};
}

using Probes = std::shared_ptr<host::ProbeHub>;

std::vector<Offer> gpu_offers(const Host& host, const drm::Finder& finder,
                              const kfd::Topology& rocm, const Probes& probes,
                              const Settings& settings) {
  std::vector<Offer> offers = finder.discover(settings.drm, settings.poll_interval);
  for (const host::Gpu& gpu : finder.gpus()) {
    if (!rocm.contains(gpu.id)) continue;
    if (settings.kfd) {
      offers.push_back(kfd::make_offer(gpu.info(), {host, gpu, rocm.at(gpu.id)}));
    }
    if (settings.sqtt.enabled) {
      offers.push_back(sqtt::live_offer(gpu.info(), {probes, host.proc, settings.sqtt}));
    }
  }
  return offers;
}

Surveyor drm_surveyor(const Host& host, const Probes& probes) {
  return {"drm",
          [](const Settings& settings) {
            return (settings.drm.is_any_enabled() || settings.kfd || settings.sqtt.enabled) &&
                   !settings.demo;
          },
          [host, probes, finder = drm::Finder{host}]() mutable {
            finder.look();
            const kfd::Topology rocm = kfd::read_topology(host.sysfs, finder.gpus());
            Survey survey{[=](const Settings& settings) {
                            return gpu_offers(host, finder, rocm, probes, settings);
                          },
                          {},
                          {}};
            for (const auto& [address, ids] : rocm) {
              survey.found.push_back(fmt::format("{} {}", address, ids));
            }
            for (const host::Gpu& gpu : finder.gpus()) {
              survey.found.push_back(fmt::format("{} {} {} {}", gpu.id, gpu.driver, gpu.binding,
                                                 gpu.nodes.size() + gpu.partition_nodes.size()));
            }
            if (finder.has_unknown_device()) survey.found.emplace_back(kUnknownDevice);
            if (!survey.found.empty() && !host::shows_host_pids(host.procfs)) {
              survey.notes.push_back(
                  {"path.procfs shows a container's pids, so jobs and kfd get no process and "
                   "fdinfo misses "
                   "other containers; use the host's pid namespace, or mount its /proc and set "
                   "--path.procfs",
                   true});
            }
            return survey;
          }};
}

Surveyor cuda_surveyor(const Host& host, const Probes& probes) {
  const auto session = std::make_shared<nvml::Session>();
  const auto is_held = std::make_shared<std::atomic<bool>>(false);
  return {cuda::kName, [](const Settings& settings) { return settings.cuda && !settings.demo; },
          [=, finder = cuda::Finder{host, session}]() mutable {
            const cuda::Inventory inventory = finder.look(Clock::now(), *is_held);
            std::vector<Offer> offers;
            std::vector<std::string> found;
            for (const host::Gpu& gpu : inventory.gpus) {
              offers.push_back(cuda::make_offer({host, gpu, probes, session}));
              found.push_back(gpu.id);
            }
            return Survey{[offers](const Settings&) { return offers; }, found, inventory.notes};
          },
          is_held};
}

Surveyor ranges_surveyor(const Host& host, const Probes& probes) {
  const auto offers = [host, probes](const Settings& settings) {
    const ranges::Options options{true, settings.ranges.takes_markers && !settings.demo};
    return std::vector{ranges::make_offer({host, probes, options})};
  };
  return {ranges::kName, [](const Settings& settings) { return settings.ranges.enabled; },
          [offers] { return Survey{offers, {}, {}}; }};
}

/// It has to write its machine's files, which is no work for the event loop.
Surveyor demo_intel_surveyor(const std::filesystem::path& folder) {
  return {"demo",
          [](const Settings& settings) { return settings.drm.is_any_enabled() && settings.demo; },
          [folder, gpu = std::optional<Result<simulated::IntelGpuOffers>>{}]() mutable -> Survey {
            if (!gpu) gpu = simulated::intel_gpu(folder);
            if (!*gpu) {
              return {[](const Settings&) { return std::vector<Offer>{}; },
                      {},
                      {{gpu->error().message, true}}};
            }
            return {[offers = **gpu](const Settings& settings) {
                      return offers(settings.drm, settings.poll_interval);
                    },
                    {},
                    {}};
          }};
}

}  // namespace

std::vector<Surveyor> surveyors(const Host& host, const std::filesystem::path& runtime_directory,
                                const Probes& probes) {
  return {dpa_surveyor(), drm_surveyor(host, probes), cuda_surveyor(host, probes),
          ranges_surveyor(host, probes), demo_intel_surveyor(runtime_directory / "demo-machine")};
}

std::vector<Offer> configured_offers(const Settings& settings) {
  std::vector<Offer> offers;
  if (settings.demo) offers = simulated::bluefield(settings.dpa, settings.demo_threads);
  if (settings.demo && settings.sqtt.enabled) offers.push_back(simulated::amd_gpu());
  for (Offer& offer : sqtt::discover(settings.sqtt)) offers.push_back(std::move(offer));
  return offers;
}

std::span<const Metric* const> all_metrics() {
  static constexpr std::array kMetrics{&oa::kUnattributedCycles,   &oa::kCounter,
                                       &sqtt::kInstructionsByKind, &dpa::kExecutionTimes,
                                       &ranges::kCompleted,        &ranges::kSeconds};
  return kMetrics;
}

}  // namespace accelstat
