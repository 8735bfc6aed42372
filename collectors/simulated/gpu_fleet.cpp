#include "collectors/simulated/gpu_fleet.hpp"

#include "collectors/allocations/collector.hpp"
#include "collectors/allocations/source.hpp"
#include "collectors/amd/kfd/collector.hpp"
#include "collectors/amd/source.hpp"
#include "collectors/amd/sqtt/options.hpp"
#include "collectors/cuda/source.hpp"
#include "collectors/drm/source.hpp"
#include "collectors/host/probe_server/probe_hub.hpp"
#include "collectors/ranges/collector.hpp"
#include "collectors/ranges/source.hpp"
#include "collectors/sensors/source.hpp"
#include "collectors/simulated/amd_gpu.hpp"
#include "collectors/simulated/driven.hpp"
#include "collectors/simulated/gpu_node.hpp"
#include "collectors/simulated/nvidia_gpus.hpp"

namespace accelstat::simulated {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTrainingStep = 125ms;

/// What the trainer does in one step.
struct Activity {
  const char* name;
  std::uint64_t count;
  std::uint64_t microseconds;  ///< of each
};

constexpr std::array kTrainersKernels{
    Activity{"gemm_bf16_128x128", 96, 600}, Activity{"flash_attention_forward", 32, 750},
    Activity{"ncclDevKernel_AllReduce_Sum_bf16", 4, 3500}, Activity{"fused_adam", 1, 4000}};
constexpr std::array kTrainersRanges{Activity{"load_batch", 1, 14'000},
                                     Activity{"train_step", 1, 110'000}};

/// Gives the hub what the trainer's probe or ranges library would have sent since the last call.
class Trainer {
 public:
  explicit Trainer(Host host) : host_(std::move(host)) {}

  void launch_kernels() {
    const std::uint64_t steps = take_steps();
    std::uint64_t id = 0;
    for (const auto& [name, count, microseconds] : kTrainersKernels) {
      host_.probes->add(nvidia::gpus()[0].address,
                        {1, 1, ++id, who(), std::make_shared<std::string>(name)},
                        {steps * count, steps * count * microseconds * 1000});
    }
  }

  void mark_ranges() {
    const std::uint64_t steps = take_steps();
    for (const auto& [name, count, microseconds] : kTrainersRanges)
      host_.probes->add(std::string{kHostDevice}, 1, {who(), 0, name},
                        {steps * count, steps * count * microseconds * 1000});
  }

 private:
  [[nodiscard]] host::IdentityPtr who() const {
    return host_.proc->find_thread(GpuNode::kTrainer, Clock::now());
  }

  std::uint64_t take_steps() {
    const auto steps = (Clock::now() - stepped_until_) / kTrainingStep;
    stepped_until_ += steps * kTrainingStep;
    return static_cast<std::uint64_t>(steps);
  }

  Host host_;
  Time stepped_until_ = Clock::now();
};

/// Puts the simulation in front of the collector that needs it, and gives the device its name.
void simulate(Offer& offer, const std::shared_ptr<GpuNode>& node) {
  std::string& id = offer.device.id;
  if (id == nvidia::gpus()[0].address) {
    id = "demo-nvidia-gpu";
    if (!offer.is_add_on)
      drive(offer, [node, trainer = Trainer{node->host()}]() mutable { trainer.launch_kernels(); });
  } else if (id == nvidia::gpus()[1].address) {
    id = "demo-nvidia-mig";
  } else if (id == kHostDevice) {
    id = kDemoHostDevice;
    drive(offer, [node, trainer = Trainer{node->host()}]() mutable { trainer.mark_ranges(); });
  } else {
    id = "demo-amd-gpu";
    if (offer.collector == kfd::kName) drive(offer, [node] { node->update_amd_gpu(); });
    if (offer.collector == sqtt::kName) offer.make = [node] { return make_amd_tracer(); };
    offer.needs_probes = false;
  }
  offer.device.simulated = true;
}

using Findings = std::vector<std::pair<const Source*, Inventory>>;

std::vector<Offer> offers_of(const Findings& findings, const std::shared_ptr<GpuNode>& node,
                             const std::shared_ptr<allocations::SharedListings>& listings,
                             const OptionValues& values) {
  std::vector<Offer> offers = ranges::kSource.offers(node->host(), values);
  const auto append = [&](std::vector<Offer> more) {
    std::ranges::move(more, std::back_inserter(offers));
  };
  for (const auto& [source, found] : findings) {
    if (!source->wants_scans(values)) continue;
    append(found.offers(values));
    if (found.add_ons) append(found.add_ons(offers));
  }
  // ROCm submits no job through the kernel, and this machine has no tracefs.
  std::erase_if(offers, [](const Offer& offer) { return offer.collector == "jobs"; });
  if (allocations::kSource.wants_scans(values)) append(allocations::make_offers(listings, offers));
  for (Offer& offer : offers) simulate(offer, node);
  return offers;
}

}  // namespace

bool wants_gpu_node(const OptionValues& values) {
  return cuda::kSource.wants_scans(values) || amd::kSource.wants_scans(values);
}

Inventory scan_gpu_node(const std::filesystem::path& folder, Time now) {
  const auto node = std::make_shared<GpuNode>(folder);
  Findings findings;
  for (const Source* source : {&drm::kSource, &cuda::kSource, &amd::kSource, &sensors::kSource})
    findings.emplace_back(source, source->scanner(node->host())->scan(now, false));
  const auto listings = std::make_shared<allocations::SharedListings>();
  listings->publish({{node->grants(), Time::max()}}, now);
  return {std::bind_front(offers_of, findings, node, listings)};
}

}  // namespace accelstat::simulated
