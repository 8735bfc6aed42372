// The only file that includes libtracecmd.

#include "collectors/drm/jobs/dat_reader.hpp"

#include "collectors/host/tracefs/libtracefs.hpp"
// After that, since it includes libtracefs too.
#include <trace-cmd.h>
#include <unistd.h>

#include <map>
#include <set>
#include <vector>

#include "common/base/child_process.hpp"
#include "common/base/library.hpp"

namespace accelstat::jobs {
namespace {

using namespace std::chrono_literals;
constexpr int kLargestPage = 65536;

/// libtracecmd needs a newer glibc than we do, so the system's is loaded. Its handles must go to
/// the libtraceevent that came with it, which may not be ours.
struct Tracecmd {
  decltype(tracecmd_open_fd)* open_fd;
  decltype(tracecmd_get_tep)* get_tep;
  decltype(tracecmd_buffer_instances)* buffer_instances;
  decltype(tracecmd_buffer_instance_handle)* buffer_instance_handle;
  decltype(tracecmd_read_cpu_first)* read_cpu_first;
  decltype(tracecmd_read_data)* read_data;
  decltype(tracecmd_free_record)* free_record;
  decltype(tep_get_cpus)* get_cpus;
  decltype(tep_find_event_by_name)* find_event_by_name;
  decltype(tep_is_pid_registered)* is_pid_registered;
  decltype(tep_data_comm_from_pid)* data_comm_from_pid;
  decltype(tep_is_file_bigendian)* is_file_bigendian;
};

Result<Tracecmd> load_tracecmd() {
  constexpr std::string_view kRemedy =
      "install libtracecmd 1.3 or later, which comes with trace-cmd 3.1";
  const auto library = load_library("libtracecmd.so.1");
  if (!library) return fail(Reason::unsupported, "{}; {}", library.error().message, kRemedy);
  Tracecmd api{};
  Binder binder{*library};
  binder.required(api.open_fd, "tracecmd_open_fd");
  binder.required(api.get_tep, "tracecmd_get_tep");
  binder.required(api.buffer_instances, "tracecmd_buffer_instances");
  binder.required(api.buffer_instance_handle, "tracecmd_buffer_instance_handle");
  binder.required(api.read_cpu_first, "tracecmd_read_cpu_first");
  binder.required(api.read_data, "tracecmd_read_data");
  binder.required(api.free_record, "tracecmd_free_record");
  binder.required(api.get_cpus, "tep_get_cpus");
  binder.required(api.find_event_by_name, "tep_find_event_by_name");
  binder.required(api.is_pid_registered, "tep_is_pid_registered");
  binder.required(api.data_comm_from_pid, "tep_data_comm_from_pid");
  binder.required(api.is_file_bigendian, "tep_is_file_bigendian");
  if (binder.missing().empty()) return api;
  return fail(Reason::unsupported, "libtracecmd lacks {}; {}", binder.missing(), kRemedy);
}

using Visit = std::function<Result<void>(const tep_record&)>;

/// An open file: its top buffer, and those of its instances. Only the child has one, so it is never
/// closed.
class Dat {
 public:
  static Result<Dat> open(const Tracecmd& api, const File& file) {
    ::lseek(file.descriptor(), 0, SEEK_SET);
    tracecmd_input* top = api.open_fd(::dup(file.descriptor()), TRACECMD_FL_LOAD_NO_PLUGINS);
    if (top == nullptr) {
      return fail(
          Reason::corrupt,
          "its header is damaged or cut off, or of a version that libtracecmd does not read");
    }
    Dat dat{api, api.get_tep(top), {top}};
    if (api.is_file_bigendian(dat.events_)) {
      return fail(Reason::unsupported, "is from a big-endian machine");
    }
    for (int index = 0; index < api.buffer_instances(top); ++index) {
      dat.buffers_.push_back(api.buffer_instance_handle(top, index));
      if (dat.buffers_.back() == nullptr) {
        return fail(Reason::corrupt, "its instance {} is damaged", index + 1);
      }
    }
    return dat;
  }

  /// Visits the records of all CPUs and buffers in order of time, from their beginning.
  [[nodiscard]] Result<void> for_each(ChildProcess::Child& child, const Visit& visit) const {
    // By time, CPU and buffer: the next record of each.
    std::map<std::tuple<std::uint64_t, int, std::size_t>, tep_record*> next;
    for (std::size_t buffer = 0; buffer < buffers_.size(); ++buffer) {
      for (int cpu = 0; cpu < api_.get_cpus(events_); ++cpu) {
        if (tep_record* first = api_.read_cpu_first(buffers_[buffer], cpu)) {
          next[{first->ts, cpu, buffer}] = first;
        }
      }
    }
    while (!next.empty()) {
      const auto entry = next.extract(next.begin());
      const auto [time, cpu, buffer] = entry.key();
      tep_record* record = entry.mapped();
      child.set_place(record->offset);
      if (record->size < 0 || record->size > kLargestPage) {
        return fail(Reason::corrupt, "an event is larger than a page");
      }
      if (auto visited = visit(*record); !visited) return visited;
      tep_record* following = api_.read_data(buffers_[buffer], cpu);
      if (following != nullptr && following->offset == record->offset) {
        return fail(Reason::corrupt, "an event has no length");
      }
      if (following != nullptr) next[{following->ts, cpu, buffer}] = following;
      api_.free_record(record);
    }
    return {};
  }

  [[nodiscard]] const tep_event* find(const Tracepoint& tracepoint) const {
    return api_.find_event_by_name(events_, tracepoint.event.system, tracepoint.event.name);
  }

  [[nodiscard]] ShortText name_of(std::uint64_t id) const {
    const auto pid = static_cast<int>(id);
    return ShortText{api_.is_pid_registered(events_, pid) ? api_.data_comm_from_pid(events_, pid)
                                                          : ""};
  }

 private:
  Dat(const Tracecmd& api, tep_handle* events, std::vector<tracecmd_input*> buffers)
      : api_(api), events_(events), buffers_(std::move(buffers)) {}

  Tracecmd api_;
  tep_handle* events_;
  std::vector<tracecmd_input*> buffers_;
};

Bytes bytes_of(const tep_record& record) {
  return {static_cast<const char*>(record.data), static_cast<std::size_t>(record.size)};
}

/// A file may describe events that were not recorded, so the choice goes by those that occur.
Result<EventDecoder> make_decoder(const Dat& dat, ChildProcess::Child& child) {
  std::set<int> ids;
  const auto listed = dat.for_each(child, [&](const tep_record& record) -> Result<void> {
    if (record.size >= 2) ids.insert(load<std::uint16_t>(bytes_of(record).data()));
    return {};
  });
  // The second pass comes to the same error, with the jobs before it counted.
  std::ignore = listed;
  Formats formats;
  for (const Tracepoint& tracepoint : tracepoints()) {
    const tep_event* event = dat.find(tracepoint);
    if (event != nullptr && ids.contains(event->id)) {
      formats[&tracepoint] = host::format_of(*event);
    }
  }
  EventDecoder decoder;
  for (const auto& [tracepoint, format] : choose_tracepoints(std::move(formats))) {
    const auto added = decoder.add(*tracepoint, format);
    if (!added) return Failure{added.error()};
  }
  return decoder;
}

Result<void> send_items(const Tracecmd& api, const File& file,
                        const std::function<std::uint64_t(std::uint64_t)>& pid_of,
                        ChildProcess::Child& child) {
  const auto decoder =
      Dat::open(api, file).and_then([&](const Dat& dat) { return make_decoder(dat, child); });
  if (!decoder) return Failure{decoder.error()};
  const auto send = [&](const DatItem& item) {
    child.send({reinterpret_cast<const char*>(&item), sizeof item});
  };
  return Dat::open(api, file).and_then([&](const Dat& dat) {
    return dat.for_each(child, [&](const tep_record& record) {
      if (record.missed_events != 0) {
        send({.event = {.time_ns = record.ts},
              .lost = static_cast<std::uint64_t>(std::max(record.missed_events, 1LL))});
      }
      return decoder->decode({record.ts, bytes_of(record)})
          .map([&](const std::optional<Event>& event) {
            if (event) send({*event, dat.name_of(event->tid), dat.name_of(pid_of(event->tid))});
          });
    });
  });
}

}  // namespace

Result<void> read_dat(const File& file, const std::function<std::uint64_t(std::uint64_t)>& pid_of,
                      const std::function<void(const DatItem&)>& take) {
  const auto api = load_tracecmd();
  if (!api) return fail_at(file.path().native(), api.error());
  const ChildProcess::Outcome outcome = ChildProcess::run(
      [&](ChildProcess::Child& child) { return send_items(*api, file, pid_of, child); },
      sizeof(DatItem), [&](Bytes bytes) { take(load<DatItem>(bytes.data())); }, 5s);
  if (outcome.result) return {};
  if (outcome.result.error().reason != Reason::corrupt) {
    return fail_at(file.path().native(), outcome.result.error());
  }
  // The child shares the descriptor's offset, which tells how far it came in the header.
  const auto place = outcome.place != 0
                         ? outcome.place
                         : static_cast<std::uint64_t>(::lseek(file.descriptor(), 0, SEEK_CUR));
  return fail_at(fmt::format("{}: near byte {} of {}", file.path().native(),
                             std::min(place, file.stamp().size), file.stamp().size),
                 outcome.result.error());
}

}  // namespace accelstat::jobs
