#include "collectors/amd/sqtt/kernel_file.hpp"

#include "collectors/amd/sqtt/kernel_trace.hpp"
#include "collectors/amd/sqtt/report.hpp"
#include "collectors/amd/sqtt/trace_name.hpp"
#include "collectors/kernels.hpp"
#include "collectors/source.hpp"
#include "common/protocol/kernel_name.hpp"

namespace accelstat::sqtt {

bool is_kernel_trace(Bytes start) {
  const std::string text = lower_case({start.data(), start.size()});
  return text.find("kernel_name") != std::string::npos &&
         text.find("dispatch_id") != std::string::npos;
}

Result<void> play_kernel_trace(const RecordedFiles& recorded, Replayer& replayer) {
  const std::filesystem::path& path = recorded.files.at(0);
  // Else it only serves the thread traces beside it.
  if (!replayer.options().get<General>().names_kernels) {
    return fail(Reason::absent, "{}: is a kernel trace; count it with --collector.kernel-names",
                path.native());
  }
  Sink& sink = replayer.sink(recorded_device(recorded.device), kName);
  const kernels::Meters meters{sink, kEngine, "", true};
  Owner owner;
  if (const auto pid = pid_of_kernel_trace(path)) owner.process = Task{*pid};
  return recorded.open().and_then([&](const File& file) {
    return KernelTrace::for_each(file, replayer.progress(), [&](const KernelTrace::Kernel& kernel) {
      const kernel_names::ShortName name{kernel.name};
      const auto [start_ns, nanoseconds] = kernel.timing;
      owner.thread = Task{kernel.thread};
      meters.add(owner, name.text(), 1, nanoseconds);
      if (sink.timeline() == nullptr) return;
      sink.timeline()->add(
          owner, {timeline::Kind::dispatch, std::string{name.text()}, start_ns, nanoseconds});
    });
  });
}

}  // namespace accelstat::sqtt
