#include "collectors/cuda/source.hpp"

#include "collectors/cuda/collector.hpp"
#include "collectors/cuda/scanner.hpp"

namespace accelstat::cuda {
namespace {

struct Options {
  bool enabled = true;
};

constexpr std::array kRows{toggle_row<&Options::enabled>(
    "collector.cuda",
    "Estimate each process's busy time on NVIDIA GPUs, and count the CUDA probe's kernels.",
    "record")};
constexpr std::array kDrivers{PciDriver{"0x10de", "0x03", "sudo modprobe nvidia"}};

bool is_enabled(const OptionValues& values) { return values.get<Options>().enabled; }

void advise(Advisor& device) {
  if (!device.lacks(kName, "executions")) return;
  device.suggest_probe("cuda: each thread's kernels, from the probe, which slows every kernel",
                       "CUDA_INJECTION64_PATH", "libaccelstat-cuda.so");
}

}  // namespace

constinit const Source kSource{.name = kName,
                               .is_polled = true,
                               .options = kRows,
                               .drivers = kDrivers,
                               .wants_scans = is_enabled,
                               .scanner = make_scanner<GpuScanner>,
                               .advise = advise};

}  // namespace accelstat::cuda
