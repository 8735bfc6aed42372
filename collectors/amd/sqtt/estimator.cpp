#include "collectors/amd/sqtt/estimator.hpp"

#include <algorithm>

namespace accelstat::sqtt {

Work Estimator::Kernel::extend(std::uint64_t waves) {
  Work work;
  for (const Quantity each : {Quantity::estimated_cycles, Quantity::estimated_instructions}) {
    const __uint128_t scaled = (__uint128_t{sample[each]} * waves) + remainder[each];
    work[each] =
        static_cast<std::uint64_t>(std::min<__uint128_t>(scaled / sampled_waves, INT64_MAX));
    remainder[each] = static_cast<std::uint64_t>(scaled % sampled_waves);
  }
  return work;
}

bool Estimator::take_room(Process& process) {
  std::size_t& entries = entries_[process.tenant];
  if (entries >= kMostEntries) return false;
  ++entries;
  ++process.entries;
  return true;
}

void Estimator::give_room(Process& process, std::size_t entries) {
  process.entries -= entries;
  entries_[process.tenant] -= entries;
  if (entries_[process.tenant] == 0) entries_.erase(process.tenant);
}

Estimator::Kernel* Estimator::kernel_of(const host::LaunchKey& launcher) {
  if (launcher.kernel == 0) return nullptr;
  Process& process = processes_[launcher.connection];
  process.tenant = launcher.tenant;
  const bool has_room = process.kernels.contains(launcher.kernel) || take_room(process);
  return has_room ? &process.kernels[launcher.kernel] : nullptr;
}

bool Estimator::add_waves(const host::LaunchKey& launcher, std::uint64_t waves,
                          const Report& report) {
  Kernel* kernel = kernel_of(launcher);
  if (kernel == nullptr) return false;
  if (kernel->sampled_waves > 0) {
    report(launcher.who, kernel->extend(waves));
  } else if (kernel->waiting.contains(launcher.who) ||
             take_room(processes_.at(launcher.connection))) {
    kernel->waiting[launcher.who] += waves;
  } else {
    return false;
  }
  return true;
}

void Estimator::add_sample(const host::LaunchKey& launcher, const Summary& trace,
                           const Report& report) {
  // A kernel that missed the traced unit tells nothing; it did not do nothing.
  Kernel* kernel = trace.sampled_waves > 0 ? kernel_of(launcher) : nullptr;
  if (kernel == nullptr) return;
  if (kernel->sampled_waves != trace.sampled_waves) kernel->remainder = {};
  kernel->sampled_waves = trace.sampled_waves;
  kernel->sample[Quantity::estimated_cycles] = trace.cycles;
  kernel->sample[Quantity::estimated_instructions] = trace.instructions.sum();
  for (const auto& [who, waves] : kernel->waiting) report(who, kernel->extend(waves));
  give_room(processes_.at(launcher.connection), kernel->waiting.size());
  kernel->waiting.clear();
}

void Estimator::forget(std::uint64_t connection) {
  if (auto process = processes_.extract(connection)) {
    give_room(process.mapped(), process.mapped().entries);
  }
}

}  // namespace accelstat::sqtt
