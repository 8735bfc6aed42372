// NVML's calls for memory, MIG and GPM. These files of $STAND_IN_NVML drive them, with -1 for no
// instance and sizes in bytes:
//   holders     lines of "GPU LISTS PID INSTANCE BYTES", where LISTS has any of C, G and M. A
//               process's lines add up, and it is left out once it is in "exited"
//   memory      lines of "GPU INSTANCE TOTAL RESERVED FREE". Else 40 GiB, less what is held
//   mig-GPU     if it is there, MIG is on: lines of "INDEX INSTANCE UUID MULTIPROCESSORS SLICES
//               INSTANCE-SLICES PROFILE START"
//   gpm         if it is there, the GPUs have GPM: lines of "GPU INSTANCE ANY CORES TENSOR", in
//               percent. With no line, a whole GPU's "work" keeps one multiprocessor busy
//   refuse-WHAT also memory, lists, gpm, placement or profiles
// In "gpm-buffers" it counts those that have not been freed.

#include <cstdio>
#include <optional>
#include <sstream>

#include "tests/stand_ins/nvml_state.hpp"

using namespace stand_in;  // NOLINT(google-build-using-namespace)

namespace {

constexpr unsigned kMostMigDevices = 7;
constexpr unsigned kMultiprocessors = 132;
constexpr int kOtherVersion = 25;

struct MigDevice {
  unsigned index = 0;
  int instance = -1;
  std::string uuid;
  unsigned multiprocessors = 0;
  unsigned slices = 0;
  unsigned instance_slices = 0;
  unsigned profile = 0;
  unsigned start = 0;
};

std::optional<MigDevice> find_mig(Device gpu, const auto& is_wanted) {
  std::ifstream file = mig_file_of(gpu);
  for (MigDevice each; file >> each.index >> each.instance >> each.uuid >> each.multiprocessors >>
                       each.slices >> each.instance_slices >> each.profile >> each.start;) {
    if (is_wanted(each)) return each;
  }
  return std::nullopt;
}

/// A handle is only an index, so it names whatever has that index now.
std::optional<MigDevice> mig_at(Device device) {
  return find_mig(device,
                  [&](const MigDevice& each) { return each.index + 1 == device / kMigStep; });
}

std::optional<MigDevice> mig_in(Device gpu, unsigned instance) {
  return find_mig(
      gpu, [&](const MigDevice& each) { return each.instance == static_cast<int>(instance); });
}

/// Bytes by pid and instance, of those on any of `lists`.
std::map<std::pair<unsigned, int>, std::uint64_t> holders_of(Device device, const char* lists) {
  const std::vector<std::uint32_t> exited = exited_pids();
  std::map<std::pair<unsigned, int>, std::uint64_t> holders;
  std::ifstream file{path_of("holders")};
  std::string kinds;
  std::pair<unsigned, int> key;
  for (std::uint64_t gpu = 0, bytes = 0;
       file >> gpu >> kinds >> key.first >> key.second >> bytes;) {
    if (gpu == device % 256 && kinds.find_first_of(lists) != std::string::npos &&
        std::ranges::count(exited, key.first) == 0)
      holders[key] += bytes;
  }
  return holders;
}

int list_processes(Device device, const char* list, unsigned* count, Struct<24>* entries) {
  if (const int status = check(device, "lists")) return status;
  const auto holders = holders_of(device, list);
  const bool has_room = holders.size() <= *count;
  *count = holders.size();
  if (!has_room) return kInsufficientSize;
  for (const auto& [key, bytes] : holders)
    *entries++ = Struct<24>{}.put(0, key.first).put(8, bytes).put(16, key.second).put(20, -1);
  return 0;
}

/// The rest of the line of a file that begins with that GPU and instance.
std::optional<std::istringstream> line_of(const char* name, Device device, int instance) {
  const std::string start = std::to_string(device % 256) + " " + std::to_string(instance) + " ";
  std::ifstream file{path_of(name)};
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(start)) return std::istringstream{line.substr(start.size())};
  }
  return std::nullopt;
}

struct GpmSample {
  Device gpu = 0;
  int instance = -1;
  std::uint64_t date = 0;
  std::chrono::steady_clock::time_point time{};
};

void count_buffers(int more) {
  static std::mutex mutex;
  static int buffers = 0;
  const std::lock_guard lock{mutex};
  std::ofstream{path_of("gpm-buffers")} << (buffers += more);
}

bool has_gpm() { return std::ifstream{path_of("gpm")}.is_open(); }

int take_sample(Device device, int instance, GpmSample* sample) {
  if (const int status = check(device, "gpm")) return status;
  if (!has_gpm()) return kNotSupported;
  *sample = {device, instance, date_now(), std::chrono::steady_clock::now()};
  return 0;
}

/// By the metric's id.
std::map<unsigned, double> percentages(const GpmSample& older, const GpmSample& newer) {
  if (auto line = line_of("gpm", newer.gpu, newer.instance)) {
    std::map<unsigned, double> given;
    for (const unsigned id : {1, 2, 5}) {
      if (std::string word; *line >> word) given[id] = std::stod(word);
    }
    return given;
  }
  double busy = 0;
  for (const NvmlModel::Work& work : model_of(newer.gpu).work) {
    if (work.unit != NvmlModel::sm || newer.instance != -1) continue;
    busy += static_cast<double>(work.done_by(newer.date) - work.done_by(older.date));
  }
  const double percent = std::min(100 * busy / static_cast<double>(newer.date - older.date), 100.0);
  return {{1, percent}, {2, percent / kMultiprocessors}, {5, 0}};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
STAND_IN_EXPORT int nvmlDeviceGetUUID(Device device, char* uuid, unsigned size) {
  if (const int status = check(device, "uuid")) return status;
  const auto mig = mig_at(device);
  if (device >= kMigStep && !mig) return kBadArgument;
  const std::string text =
      mig ? mig->uuid : "GPU-5fd4f087-86f3-7a43-b711-4771313afc5" + std::to_string(device % 256);
  return std::snprintf(uuid, size, "%s", text.c_str()) < static_cast<int>(size) ? 0
                                                                                : kInsufficientSize;
}

/// Minor numbers need not be in the order of the indices.
STAND_IN_EXPORT int nvmlDeviceGetMinorNumber(Device device, unsigned* minor) {
  *minor = (device % 256) ^ 1U;
  return check(device, "minor");
}

STAND_IN_EXPORT int nvmlDeviceGetMemoryInfo_v2(Device device, Struct<40>* memory) {
  if (const int status = check(device, "memory")) return status;
  if (memory->get<unsigned>(0) != 0x02000028) return kOtherVersion;
  const auto mig = mig_at(device);
  if (device >= kMigStep && !mig) return kBadArgument;
  std::uint64_t total = std::uint64_t{40} << 30;
  std::uint64_t reserved = mig ? 0 : std::uint64_t{600} << 20;
  std::uint64_t free = total - reserved;
  for (const auto& [key, bytes] : holders_of(device, "CGM")) {
    if (!mig || key.second == mig->instance) free -= std::min(free, bytes);
  }
  if (auto line = line_of("memory", device, mig ? mig->instance : -1))
    *line >> total >> reserved >> free;
  // As the header has it, with the reserved bytes among the used.
  memory->put(8, total).put(16, reserved).put(24, free).put(32, total - free);
  return 0;
}

STAND_IN_EXPORT int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count,
                                                            Struct<24>* entries) {
  return list_processes(device, "C", count, entries);
}

STAND_IN_EXPORT int nvmlDeviceGetGraphicsRunningProcesses_v3(Device device, unsigned* count,
                                                             Struct<24>* entries) {
  return list_processes(device, "G", count, entries);
}

STAND_IN_EXPORT int nvmlDeviceGetMPSComputeRunningProcesses_v3(Device device, unsigned* count,
                                                               Struct<24>* entries) {
  return list_processes(device, "M", count, entries);
}

STAND_IN_EXPORT int nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending) {
  *current = *pending = is_under_mig(device) ? 1 : 0;
  return check(device, "mig");
}

STAND_IN_EXPORT int nvmlDeviceGetMaxMigDeviceCount(Device device, unsigned* count) {
  *count = kMostMigDevices;
  return check(device, "mig");
}

STAND_IN_EXPORT int nvmlDeviceGetMigDeviceHandleByIndex(Device device, unsigned index,
                                                        Device* mig) {
  if (const int status = check(device, "mig")) return status;
  if (index >= kMostMigDevices) return kBadArgument;
  *mig = device + ((index + 1) * kMigStep);
  return mig_at(*mig) ? 0 : kNotFound;
}

STAND_IN_EXPORT int nvmlDeviceGetGpuInstanceId(Device device, unsigned* id) {
  const auto mig = mig_at(device);
  if (!mig) return device >= kMigStep ? kBadArgument : kNotSupported;
  *id = mig->instance;
  return check(device, "mig");
}

STAND_IN_EXPORT int nvmlDeviceGetAttributes_v2(Device device, Struct<40>* attributes) {
  const auto mig = mig_at(device);
  if (!mig) return device >= kMigStep ? kBadArgument : kNotSupported;
  *attributes =
      Struct<40>{}.put(0, mig->multiprocessors).put(24, mig->instance_slices).put(28, mig->slices);
  return check(device, "mig");
}

STAND_IN_EXPORT int nvmlDeviceGetGpuInstanceById(Device device, unsigned id, Device* instance) {
  if (const int status = check(device, "placement")) return status;
  const auto mig = mig_in(device, id);
  if (!mig) return kNotFound;
  *instance = device + ((mig->index + 1) * kMigStep);
  return 0;
}

STAND_IN_EXPORT int nvmlGpuInstanceGetInfo(Device instance, Struct<24>* info) {
  const auto mig = mig_at(instance);
  if (!mig) return kBadArgument;
  *info = Struct<24>{}.put(8, mig->instance).put(12, mig->profile).put(16, mig->start);
  return check(instance, "placement");
}

/// An H100's, by NVIDIA's guide to MIG.
STAND_IN_EXPORT int nvmlDeviceGetGpuInstanceProfileInfo(Device device, unsigned kind,
                                                        Struct<48>* profile) {
  if (const int status = check(device, "profiles")) return status;
  constexpr std::array kSizes{16U, 32U, 60U, 64U, kMultiprocessors};
  if (!is_under_mig(device) || kind >= kSizes.size()) return kNotSupported;
  *profile = Struct<48>{}.put(16, kSizes.at(kind));
  return 0;
}

STAND_IN_EXPORT int nvmlGpmQueryDeviceSupport(Device device, unsigned* support) {
  if (support[0] != 1) return kOtherVersion;
  support[1] = has_gpm() ? 1 : 0;
  return check(device, "support");
}

STAND_IN_EXPORT int nvmlGpmSampleAlloc(GpmSample** sample) {
  *sample = new GpmSample;  // NOLINT(*-owning-memory)
  count_buffers(1);
  return 0;
}

STAND_IN_EXPORT int nvmlGpmSampleFree(GpmSample* sample) {
  if (const std::lock_guard lock{state.mutex}; state.sessions == 0) return kUninitialized;
  delete sample;  // NOLINT(*-owning-memory)
  count_buffers(-1);
  return 0;
}

STAND_IN_EXPORT int nvmlGpmSampleGet(Device device, GpmSample* sample) {
  return take_sample(device, -1, sample);
}

STAND_IN_EXPORT int nvmlGpmMigSampleGet(Device device, unsigned instance, GpmSample* sample) {
  return mig_in(device, instance) ? take_sample(device, static_cast<int>(instance), sample)
                                  : kBadArgument;
}

STAND_IN_EXPORT int nvmlGpmMetricsGet(Struct<13344>* request) {
  if (request->get<unsigned>(0) != 1) return kOtherVersion;
  const GpmSample& older = *request->get<GpmSample*>(8);
  const GpmSample& newer = *request->get<GpmSample*>(16);
  if (older.gpu != newer.gpu || older.instance != newer.instance || newer.time <= older.time)
    return kBadArgument;
  const std::map<unsigned, double> values = percentages(older, newer);
  for (std::size_t index = 0; index < request->get<unsigned>(4); ++index) {
    const std::size_t at = 24 + (index * 40);
    const auto value = values.find(request->get<unsigned>(at));
    request->put(at + 4, value == values.end() ? kNotSupported : 0);
    if (value != values.end()) request->put(at + 8, value->second);
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
