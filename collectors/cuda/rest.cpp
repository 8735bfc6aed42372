#include "collectors/cuda/rest.hpp"

#include "collectors/host/sysfs/files.hpp"
#include "common/base/text.hpp"

namespace accelstat::cuda {
namespace {

using namespace std::chrono_literals;

constexpr Duration kIdleBeforeRest = 10s;
/// Long enough for the driver to suspend an idle GPU.
constexpr Duration kRest = 30s;
/// Something else may keep the GPU awake, and a rest would then only miss work.
constexpr Duration kAfterUselessRest = 10min;

}  // namespace

Rest::Rest(const std::filesystem::path& procfs, host::SysfsDevice gpu, Time now)
    : power_file_(procfs / "driver/nvidia/gpus" / gpu.id / "power"),
      gpu_(std::move(gpu)),
      last_work_(now) {}

/// NVIDIA's packages allow suspension for every GPU in sysfs. Only the driver knows if it can.
bool Rest::can_suspend() const {
  if (!gpu_.may_suspend()) return false;
  const std::string line = sysfs::attribute(power_file_);
  std::string_view status = line;
  return take_until(status, ':') == "Runtime D3 status" && take_word(status) == "Enabled";
}

Rest::Verdict Rest::judge(Time now) {
  const bool is_asleep = gpu_.is_suspended();
  if (is_asleep || (now < rests_until_ && gpu_.time_suspended() != time_suspended_)) {
    // The rest has done its job, and whatever wakes the GPU is to be counted from the start.
    rests_until_ = next_rest_ = last_work_ = now;
  }
  if (is_asleep) return Verdict::asleep;
  return now < rests_until_ ? Verdict::rest : Verdict::read;
}

void Rest::note_poll(bool has_worked, Time now) {
  if (has_worked) last_work_ = now;
  if (now - last_work_ < kIdleBeforeRest || now < next_rest_) return;
  next_rest_ = now + kAfterUselessRest;
  if (!can_suspend()) return;
  time_suspended_ = gpu_.time_suspended();
  rests_until_ = now + kRest;
}

}  // namespace accelstat::cuda
