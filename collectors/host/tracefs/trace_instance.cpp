#include "collectors/host/tracefs/trace_instance.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "collectors/host/tracefs/libtracefs.hpp"
#include "common/base/text.hpp"

namespace accelstat::host {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Each daemon on a machine takes the first name that is free.
constexpr int kMostInstances = 16;
constexpr std::size_t kLargestFile = 65536;
/// For each CPU: about 5,000 events.
constexpr const char* kBufferKilobytes = "256";
/// An event has its time a moment before it can be read.
constexpr Duration kCommitDelay = 2ms;

std::string instance_name(TraceInstance::Use use, int number) {
  const char* name = use == TraceInstance::Use::markers ? "accelstat-ranges" : "accelstat";
  return number == 1 ? name : fmt::format("{}-{}", name, number);
}

/// Empty if a live daemon has it.
Descriptor lock_instance(const fs::path& folder) {
  Descriptor lock{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  return lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : Descriptor{};
}

std::string file_of(EventName event, std::string_view file) {
  return fmt::format("events/{}/{}/{}", event.system, event.name, file);
}

Failure refusal(int code, const fs::path& path) {
  Failure failure = fail_errno(code, path.native());
  if (code == EROFS) failure.value().reason = Reason::denied;
  if (failure.value().reason == Reason::denied) {
    failure.value().message +=
        "; tracefs needs root or CAP_DAC_OVERRIDE, and a mount that can be written";
  }
  return failure;
}

Result<fs::path> find_instances(const fs::path& sysfs) {
  const fs::path usual = sysfs / "kernel/tracing";
  if (::access((usual / "instances").c_str(), F_OK) == 0) return usual / "instances";
  const int code = errno;
  fs::path older = sysfs / "kernel/debug/tracing/instances";
  if (::access(older.c_str(), F_OK) == 0) return older;
  if (code != ENOENT) return refusal(code, usual);
  static constexpr Remedy kMount{"sudo mount -t tracefs nodev /sys/kernel/tracing",
                                 "hostPaths.tracefs=/sys/kernel/tracing"};
  return fail(&kMount, Reason::unsupported,
              "tracefs is not mounted; run: mount -t tracefs nodev {}", usual.native());
}

}  // namespace

Result<std::unique_ptr<TraceInstance>> TraceInstance::create(const Host& host, Use use) {
  const auto instances = find_instances(host.sysfs);
  if (!instances) return Failure{instances.error()};
  // The kernel refuses to remove one that is open, as that of a live daemon is.
  for (int number = 1; number <= kMostInstances; ++number) {
    host.kernel->rmdir(*instances / instance_name(use, number));
  }
  for (int number = 1; number <= kMostInstances; ++number) {
    const fs::path folder = *instances / instance_name(use, number);
    const bool is_new = host.kernel->mkdir(folder) == 0;
    if (!is_new && errno != EEXIST) return refusal(errno, folder);
    Descriptor lock = use == Use::markers ? lock_instance(folder) : Descriptor{};
    if (use == Use::markers ? !lock : !is_new) continue;
    std::unique_ptr<TraceInstance> instance{
        new TraceInstance{host.kernel, folder, std::move(lock)}};
    if (auto ready = instance->set_up(); !ready) return Failure{ready.error()};
    return instance;
  }
  return fail(Reason::busy, "{}: {} other daemons have an instance", instances->native(),
              kMostInstances);
}

TraceInstance::TraceInstance(std::shared_ptr<Kernel> kernel, fs::path folder, Descriptor lock)
    : kernel_(std::move(kernel)),
      folder_(std::move(folder)),
      instance_(tracefs_instance_alloc(folder_.parent_path().parent_path().c_str(),
                                       folder_.filename().c_str())),
      lock_(std::move(lock)) {}

TraceInstance::~TraceInstance() {
  cpus_.clear();
  dead_mans_switch_ = {};
  kernel_->rmdir(folder_);
  tracefs_instance_free(instance_);
}

Result<void> TraceInstance::set_up() {
  if (instance_ == nullptr) return fail_errno(ENOENT, folder_.native());
  // If we are killed, the closing of this file stops the tracing and frees the buffers.
  dead_mans_switch_ =
      Descriptor{tracefs_instance_file_open(instance_, "free_buffer", O_WRONLY | O_CLOEXEC)};
  std::ignore = write("options/disable_on_free", "1");
  // poll() would otherwise wait for a buffer to be half full. Older kernels have no such file.
  std::ignore = write("buffer_percent", "0");

  const fs::path header = folder_ / "events/header_page";
  const auto text = read_file(header, kLargestFile);
  if (!text) return Failure{text.error()};
  const auto format = parse_page_format(*text);
  if (!format) return fail_at(header.native(), format.error());
  page_format_ = *format;

  return write("trace_clock", "mono")
      .and_then([this] { return write("buffer_size_kb", kBufferKilobytes); })
      .and_then([this] { return open_cpus(); })
      .and_then([this] { return write("tracing_on", "1"); });
}

Result<void> TraceInstance::open_cpus() {
  std::vector<fs::path> folders;
  if (auto listed = list_folder(folder_ / "per_cpu", folders, [](const fs::path&) { return true; });
      !listed) {
    return listed;
  }
  for (const fs::path& folder : folders) {
    const std::string name = folder.filename();
    const std::string file = fmt::format("per_cpu/{}/trace_pipe_raw", name);
    Descriptor pages{
        tracefs_instance_file_open(instance_, file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (!pages) return refusal(errno, folder_ / file);
    cpus_.push_back({parse_decimal(name.substr(name.find('u') + 1)).value_or(0), std::move(pages)});
  }
  return {};
}

Result<void> TraceInstance::write(const std::string& file, const char* text) {
  if (tracefs_instance_file_write(instance_, file.c_str(), text) < 0) {
    return refusal(errno, folder_ / file);
  }
  return {};
}

bool TraceInstance::has(EventName event) const {
  return tracefs_event_file_exists(instance_, event.system, event.name, "format");
}

bool TraceInstance::is_on(EventName event) const {
  return read_file(folder_ / file_of(event, "enable"), kLargestFile).value_or("").starts_with('1');
}

Result<EventFormat> TraceInstance::format(EventName event) const {
  const fs::path path = folder_ / file_of(event, "format");
  return read_file(path, kLargestFile)
      .and_then([&](const std::string& text) -> Result<EventFormat> {
        auto parsed = parse_event_format(text);
        if (!parsed) return fail_at(path.native(), parsed.error());
        return parsed;
      });
}

Result<void> TraceInstance::turn(EventName event, bool on) {
  return write(file_of(event, "enable"), on ? "1" : "0");
}

Result<Time> TraceInstance::read(const std::function<void(const TraceRecord&)>& take) {
  const Time horizon = Clock::now() - kCommitDelay;
  for (Cpu& cpu : cpus_) {
    if (auto drained = drain(cpu); !drained) {
      return fail_at(fmt::format("{}/per_cpu/cpu{}", folder_.native(), cpu.number),
                     drained.error());
    }
  }
  merge_.release(nanoseconds_of(horizon), take);
  return horizon;
}

Result<void> TraceInstance::drain(Cpu& cpu) {
  // Several times the buffer: a writer that is quicker than we are must not keep us here.
  constexpr int kMostPages = 256;
  std::vector<char> page(page_format_.page_size);
  for (int count = 0; count < kMostPages; ++count) {
    const ssize_t size = kernel_->read(cpu.pages.get(), page);
    cpu.has_buffer = size >= 0 || errno != ENODEV;  // not if it has never been online
    if (size == 0 || (size < 0 && (errno == EAGAIN || !cpu.has_buffer))) break;
    if (size < 0) return fail_errno(errno, "cannot read");
    auto read = read_page(page_format_, {page.data(), static_cast<std::size_t>(size)},
                          [&](const TraceRecord& record) { merge_.add(cpu.number, record); });
    if (!read) return read;
  }
  return {};
}

std::vector<int> TraceInstance::descriptors() const {
  std::vector<int> descriptors;
  for (const Cpu& cpu : cpus_) {
    if (cpu.has_buffer) descriptors.push_back(cpu.pages.get());
  }
  return descriptors;
}

}  // namespace accelstat::host
