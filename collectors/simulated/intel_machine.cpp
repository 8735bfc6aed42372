#include "collectors/simulated/intel_machine.hpp"

#include <mutex>

namespace accelstat::simulated {

IntelMachine::IntelMachine(const std::filesystem::path& root, Machine::Gpu gpu, bool follows_clock)
    : gpu_(std::move(gpu)),
      files_(root),
      tracefs_(root),
      kernel_(std::make_shared<IntelKernel>(root, follows_clock)) {
  put_file(kernel_->node_file(), "");
  put_file(kernel_->unit_file(), "");
  add_events();
  plug(gpu_.card);
}

Host IntelMachine::host() const {
  Host host = files_.host();
  host.kernel = kernel_;
  return host;
}

void IntelMachine::add_events() {
  int id = 9000;
  const auto add = [&](const std::string& system, const std::string& event,
                       const std::vector<std::pair<std::string, std::size_t>>& fields) {
    tracefs_.add_event(system, Tracefs::format_text(event, ++id, fields));
  };
  if (gpu_.driver == "i915") {
    for (const char* event : {"i915_request_queue", "i915_request_retire"}) {
      add("i915", event,
          {{"u32 dev", 4},
           {"u64 ctx", 8},
           {"u16 class", 2},
           {"u16 instance", 2},
           {"u32 seqno", 4}});
    }
    return;
  }
  add("xe", "xe_sched_job_exec", {{"__data_loc char[] dev", 4}, {"u32 seqno", 4}});
  add("gpu_scheduler", "drm_sched_process_job", {{"struct dma_fence * fence", 8}});
  for (const char* event : {"drm_sched_job", "drm_run_job"}) {
    add("gpu_scheduler", event, {{"struct dma_fence * fence", 8}, {"__data_loc char[] name", 4}});
  }
}

void IntelMachine::plug(int card) {
  gpu_.card = card;
  const std::lock_guard lock{kernel_->card()};
  kernel_->card().power_on(gpu_.pci_id, gpu_.driver == "xe", Clock::now());
  files_.plug(gpu_);
}

void IntelMachine::unplug() {
  for (const auto& [pid, client] : std::exchange(clients_, {})) files_.close(pid, 5);
  const std::lock_guard lock{kernel_->card()};
  kernel_->card().is_unplugged = true;
  files_.unplug(gpu_);
}

void IntelMachine::spawn(std::uint64_t pid, std::string_view name, std::string_view cgroup) {
  files_.spawn(pid, name, cgroup);
  clients_[pid] = {++serial_};
  write_fdinfo(pid);
}

void IntelMachine::write_fdinfo(std::uint64_t pid) {
  const Client& client = clients_.at(pid);
  std::string text =
      fmt::format("pos:\t0\nflags:\t02100002\ndrm-driver:\t{}\ndrm-client-id:\t{}\ndrm-pdev:\t{}\n",
                  gpu_.driver, client.id, gpu_.address);
  if (gpu_.driver == "i915") {
    text += fmt::format("drm-engine-render:\t{} ns\n", client.busy_ns);
  } else {
    text += fmt::format("drm-cycles-rcs:\t{}\ndrm-total-cycles-rcs:\t{}\n",
                        client.busy_ns * (IntelCard::kTimerHertz / 100'000) / 10'000,
                        kernel_->card().timer_ticks(Clock::now()));
  }
  // An integrated GPU has only the host's memory.
  text += fmt::format("drm-total-{0}:\t{1} MiB\ndrm-resident-{0}:\t{1} MiB\n",
                      gpu_.driver == "i915" ? "system0" : "gtt", 96 * client.id);
  files_.open(pid, 5, (files_.root() / fmt::format("dev/dri/renderD{}", 128 + gpu_.card)).native(),
              text);
}

void IntelMachine::update_clients() {
  for (const auto& [pid, client] : clients_) write_fdinfo(pid);
}

IntelMachine::Job IntelMachine::submit(Job job, Time time) {
  job.serial = ++serial_;
  if (gpu_.driver == "i915") {
    tracefs_.emit(
        "i915_request_queue", 0, time, job.tid,
        {{"dev", static_cast<std::uint64_t>(gpu_.card)}, {"ctx", job.tid}, {"seqno", job.serial}});
  } else {
    const Tracefs::Values values{{"fence", job.serial},
                                 {"name", fmt::format("rcs{}", job.tid % 100)}};
    tracefs_.emit("xe_sched_job_exec", 0, time, job.tid,
                  {{"dev", gpu_.address}, {"seqno", job.serial}});
    tracefs_.emit("drm_sched_job", 0, time, job.tid, values);
    tracefs_.emit("drm_run_job", 1, time, 2, values);
  }
  const std::lock_guard lock{kernel_->card()};
  kernel_->card().advance(time);
  // As with execlists, the same few ids serve every process.
  kernel_->card().submit(static_cast<std::uint32_t>(1 + (job.serial % 2)) << 7, job.cycles);
  return job;
}

void IntelMachine::complete(const Job& job, Time time) {
  {
    const std::lock_guard lock{kernel_->card()};
    kernel_->card().advance(time);
  }
  if (gpu_.driver == "i915") {
    tracefs_.emit(
        "i915_request_retire", 1, time, 2,
        {{"dev", static_cast<std::uint64_t>(gpu_.card)}, {"ctx", job.tid}, {"seqno", job.serial}});
  } else {
    tracefs_.emit("drm_sched_process_job", 1, time, 0, {{"fence", job.serial}});
  }
  if (!clients_.contains(job.pid)) return;
  clients_.at(job.pid).busy_ns += job.cycles;
  write_fdinfo(job.pid);
}

}  // namespace accelstat::simulated
