#include "collectors/drm/fdinfo/collector.hpp"

#include <fcntl.h>

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "collectors/amdgpu_memory.hpp"
#include "collectors/drm/fdinfo/answers.hpp"
#include "collectors/drm/fdinfo/clients.hpp"
#include "collectors/drm/fdinfo/engines.hpp"
#include "collectors/drm/fdinfo/holdings.hpp"
#include "collectors/drm/fdinfo/no_times.hpp"
#include "collectors/drm/fdinfo/read_schedule.hpp"
#include "collectors/drm/fdinfo/timer_rate.hpp"
#include "collectors/model/losses.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::fdinfo {
namespace {

using namespace std::chrono_literals;
using host::IdentityPtr;
using host::OpenDescriptor;

constexpr std::size_t kLargestText = 65536;

/// Several times the 1 s that xe waits before it suspends.
constexpr Duration kRest = 5s;
/// A process may have thousands of descriptors of one client. Beyond its first few, such a copy is
/// read only now and then, to see that it still is one.
constexpr std::size_t kAlwaysRead = 16;
constexpr Duration kTrustCopy = 10s;

/// These drivers answer without the GPU, which they suspend after some 50 ms: too soon to wait for
/// a poll that finds it awake.
bool is_read_asleep(const host::Gpu& gpu) {
  return std::ranges::any_of(std::array{"adreno", "msm", "panfrost", "panthor", "v3d"},
                             [&](const char* driver) { return gpu.driver.starts_with(driver); });
}

/// Any user can open a node with O_PATH, and the driver never hears of it.
bool is_only_a_path(std::string_view text) {
  while (!text.empty()) {
    if (take_word(text) == "flags:")
      return (parse_digits(take_word(text), 8).value_or(0) & O_PATH) != 0;
  }
  return false;
}

bool is_broker(const host::HostTask& process) {
  return process.id == 1 || host::is_device_broker(process.name);
}

class UsageCollector final : public Collector {
 public:
  explicit UsageCollector(Setup setup) : setup_(std::move(setup)) {
    for (const auto& paths : {setup_.gpu.nodes, setup_.gpu.partition_nodes}) {
      for (const auto& node : paths) {
        nodes_.push_back(host::node_named(node.filename().native()).value());
      }
    }
  }

  Result<void> start(Sink& sink) override {
    if (count_) return {};
    count_.emplace(sink.now());
    refusals_ = setup_.scan->refusals();
    return {};
  }

  Result<void> read(Sink& sink) override {
    const Time now = sink.now();
    sink.health().loss(kImplausibleLoss, 0);
    const auto holders =
        setup_.gpu.check_present().and_then([&] { return find_holders(sink, now); });
    if (!holders) return Failure{holders.error()};
    note_older(*holders);
    if (!must_let_sleep(*holders, now)) {
      count(sink, *holders, now);
    } else if (count_->is_up_to_date) {
      claim_usage(sink);
    }
    count_->holders = *holders;
    report_memory(sink, now);
    // amdgpu names an engine only once it has been used.
    const bool has_times = !lacks_times_ && (engines_.has_any() || setup_.gpu.driver == "amdgpu");
    setup_.timed_gpus->set(setup_.gpu.id, has_times && !setup_.gpu.is_intel());
    if (lacks_times_) sink.health().degraded(explain_no_times(setup_.gpu));
    return {};
  }

  Result<void> stop(Sink& sink, Stop why) override {
    if (!count_) return {};
    count_->is_up_to_date = false;
    if (why == Stop::failure) return {};
    count_->rests_until = {};
    if (why == Stop::request) std::ignore = read(sink);
    count_.reset();
    setup_.timed_gpus->set(setup_.gpu.id, false);
    return {};
  }

 private:
  struct ClientReading {
    Client client;
    std::set<std::uint64_t> pids{};
  };
  using Readings = std::map<std::uint64_t, ClientReading>;  ///< by client

  /// All that lasts from a start until counting is given up.
  struct Count {
    explicit Count(Time now) : began(now), read_at(now), clients(now) {}

    Time began;
    Time read_at;
    Time rests_until;
    Clients clients;
    std::set<OpenDescriptor> holders;
    /// Those of the first poll, until the GPU is awake and they can be read.
    std::optional<std::set<OpenDescriptor>> older;
    /// The pids that the first poll could not search in time, until they have been.
    std::set<std::uint64_t> unsearched;
    /// Of each holder: its client, and when that was read.
    std::map<OpenDescriptor, std::pair<std::uint64_t, Time>> last_read;
    ReadSchedule schedule;
    Holdings holdings;
    /// False while the next read of the clients may bring work of earlier polls.
    bool is_up_to_date = false;
  };

  void claim_usage(Sink& sink) {
    if (!lacks_times_) engines_.claim_usage(sink);
  }

  void report_memory(Sink& sink, Time now) {
    device_memory_.report(sink);
    count_->holdings.keep_only(count_->holders);
    count_->holdings.report(sink, [&](const std::set<std::uint64_t>& pids) {
      const auto process = choose_process(sink, pids, now);
      return process ? sink.processes().find_holder(process->id) : nullptr;
    });
  }

  Result<std::set<OpenDescriptor>> find_holders(Sink& sink, Time now) {
    // Whoever submits jobs has a client, however lately the scan has been by.
    ScanAnswer found = host::taped("descriptors of", setup_.gpu.id, [&] {
      ScanAnswer answer;
      answer.holders =
          setup_.scan->find({now, nodes_, sink.poll_interval(), count_->began,
                             setup_.history->submitters_since(now - (sink.poll_interval() * 2)),
                             [&] { return sink.keep_going(); }, &unanswered_});
      answer.unanswered = unanswered_;
      const std::uint64_t refusals = setup_.scan->refusals();
      answer.refusals = refusals - std::exchange(refusals_, refusals);
      return answer;
    });
    unanswered_ = std::move(found.unanswered);
    count_refusals(sink, found.refusals);
    return std::move(found.holders);
  }

  void note_older(const std::set<OpenDescriptor>& holders) {
    if (!count_->older) {
      count_->older = holders;
      count_->unsearched = unanswered_;
    }
    for (const OpenDescriptor& holder : holders) {
      if (count_->unsearched.contains(holder.pid)) count_->older->insert(holder);
    }
    std::erase_if(count_->unsearched,
                  [&](std::uint64_t pid) { return !unanswered_.contains(pid); });
  }

  void count_refusals(Sink& sink, std::uint64_t count) const {
    sink.health().count_errors(Reason::denied, count);
    if (count > 0 && setup_.scan->is_first_to_warn()) {
      sink.health().warn(
          "some processes' descriptors cannot be read, so their work is not counted; run as root, "
          "or with both CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, and with no AppArmor profile");
    }
  }

  /// Reading a client may wake the GPU, and on xe keeps it awake. So an idle xe gets a rest.
  bool must_let_sleep(const std::set<OpenDescriptor>& holders, Time now) {
    if (!holders.empty() && !is_read_asleep(setup_.gpu) && setup_.gpu.is_suspended()) {
      count_->rests_until = {};
      return true;
    }
    return now < count_->rests_until && holders == count_->holders &&
           setup_.history->submitters_since(count_->read_at).empty();
  }

  void count(Sink& sink, const std::set<OpenDescriptor>& holders, Time now) {
    if (setup_.gpu.driver == "xe") {
      const std::string slept = setup_.gpu.time_suspended();
      if (std::exchange(time_suspended_, slept) != slept) rate_.interrupt();
    }
    bool has_worked = false;
    const Readings readings = read_clients(sink, holders, now);
    for (const auto& [id, reading] : readings) engines_.declare(sink, reading.client);
    claim_usage(sink);
    for (const auto& [id, reading] : readings) {
      const std::vector<Delta> deltas = count_->clients.update(reading.client, now);
      const auto process = deltas.empty() ? std::nullopt : choose_process(sink, reading.pids, now);
      const IdentityPtr owner = process ? sink.processes().identify(*process) : nullptr;
      if (owner) count_->holdings.set_owner(id, owner);
      for (const Delta& delta : deltas) {
        if (delta.is_implausible) sink.health().loss(kImplausibleLoss, 1);
        engines_.add(sink, owner, delta);
      }
      has_worked = has_worked || !deltas.empty();
    }
    find_rate(sink, holders, now);
    if (rate_.kilohertz() != 0) engines_.convert_ticks(sink, rate_.kilohertz());
    count_->schedule.keep_only(holders);
    count_->clients.forget_gone(now, sink.poll_interval());
    count_->older->clear();
    count_->read_at = now;
    count_->is_up_to_date = true;
    const bool may_rest = setup_.gpu.driver == "xe" && !has_worked && setup_.gpu.may_suspend();
    count_->rests_until = may_rest ? now + kRest : Time{};
  }

  /// Of the processes that hold a client, one that submits jobs, else the oldest. Absent if all
  /// have exited.
  std::optional<host::HostTask> choose_process(Sink& sink, const std::set<std::uint64_t>& pids,
                                               Time now) const {
    std::vector<host::HostTask> holders;
    for (const std::uint64_t pid : pids) {
      if (auto process = sink.processes().find_at_poll(pid)) holders.push_back(*std::move(process));
    }
    if (holders.empty()) return std::nullopt;
    const Time lately = now - (sink.poll_interval() * 2) - 10s;
    const auto rank = [&](const host::HostTask& process) {
      return std::tuple{!setup_.history->has_submitted(process.id, lately), is_broker(process),
                        process.born, process.id};
    };
    return std::ranges::min(holders, {}, rank);
  }

  Readings read_clients(Sink& sink, const std::set<OpenDescriptor>& holders, Time now) {
    // If an older one has gone unread, any other could have inherited its client.
    if (!std::ranges::includes(holders, *count_->older)) count_->older = holders;
    std::erase_if(count_->last_read,
                  [&](const auto& entry) { return now - entry.second.second > kTrustCopy; });
    Readings readings;
    std::map<std::uint64_t, std::size_t> descriptors;  // by pid
    for (const OpenDescriptor& holder : holders) {
      const bool is_among_first = ++descriptors[holder.pid] <= kAlwaysRead;
      if ((is_among_first || !is_copy(holder, readings)) && is_due(holder, now)) {
        add_reading(sink, holder, now, readings);
      }
    }
    judge_driver(readings);
    return readings;
  }

  /// Whether it lately had a client that this poll has already read in the same process.
  [[nodiscard]] bool is_copy(const OpenDescriptor& holder, const Readings& readings) const {
    const auto last = count_->last_read.find(holder);
    if (last == count_->last_read.end()) return false;
    const auto reading = readings.find(last->second.first);
    return reading != readings.end() && reading->second.pids.contains(holder.pid);
  }

  void add_reading(Sink& sink, const OpenDescriptor& holder, Time now, Readings& readings) {
    std::ignore = sink.keep_going();
    auto client = read_client(sink, holder);
    if (client) plan_next_read(sink, holder, *client, now);
    if (!client || !is_of_this_gpu(*client)) {
      count_->holdings.forget(holder);
      return;
    }
    count_->holdings.note(holder, *client);
    if (count_->older->contains(holder)) count_->clients.mark_older(client->id);
    count_->last_read[holder] = {client->id, now};
    ClientReading& reading = readings[client->id];
    reading.client = *std::move(client);
    reading.pids.insert(holder.pid);
  }

  /// A partition's node may be another GPU's, and a descriptor may have been reused since the scan.
  [[nodiscard]] bool is_of_this_gpu(const Client& client) const {
    return client.pci_address.empty() || client.pci_address == setup_.gpu.id;
  }

  [[nodiscard]] bool is_due(const OpenDescriptor& holder, Time now) const {
    return count_->schedule.is_due(holder, now) ||
           setup_.history->has_submitted(holder.pid, count_->read_at);
  }

  /// ROCm opens every node for its memory alone, and submits its work past the kernel.
  void plan_next_read(Sink& sink, const OpenDescriptor& holder, const Client& client, Time now) {
    const bool is_of_rocm =
        client.engines.empty() && sink.processes().direct_submitters().contains(holder.pid);
    if (is_of_this_gpu(client) && !is_of_rocm) {
      count_->schedule.note_useful(holder);
    } else {
      count_->schedule.note_useless(holder, now);
    }
  }

  /// With no client, the last verdict stands.
  void judge_driver(const Readings& readings) {
    if (readings.empty()) return;
    // amdgpu leaves out the engines that a client has not used.
    lacks_times_ =
        setup_.gpu.driver != "amdgpu" && std::ranges::all_of(readings, [](const auto& reading) {
          return reading.second.client.engines.empty();
        });
  }

  /// A GPU that sleeps between polls never shows its timer's rate, so look again while it is awake.
  void find_rate(Sink& sink, const std::set<OpenDescriptor>& holders, Time now) {
    if (!engines_.has_ticks() || holders.empty() || !setup_.gpu.may_suspend()) return;
    if (now < next_rate_search_) return;
    // The search keeps the GPU awake, and a timer that stands still would ask for it at every poll.
    next_rate_search_ = now + 1min;
    // A read that is held up is too vague to go by.
    for (int tries = 0; tries < 8 && rate_.kilohertz() == 0 && sink.keep_going(); ++tries) {
      if (!host::is_replaying()) std::this_thread::sleep_for(150ms);
      read_client(sink, *holders.begin());
    }
  }

  [[nodiscard]] Result<std::string> read_text(const OpenDescriptor& holder) const {
    const std::string name = fmt::format("fdinfo/{}", holder.descriptor);
    auto text = read_kernel_file(
        fmt::format("{}/{}/{}", setup_.proc->folder().native(), holder.pid, name), kLargestText);
    if (text) return text;
    const std::filesystem::path folder = setup_.proc->read(holder.pid, &host::live_folder_of);
    return folder.empty() ? text : read_kernel_file(folder / name, kLargestText);
  }

  [[nodiscard]] TextAnswer read_timed(const Sink& sink, const OpenDescriptor& holder) const {
    return host::taped("fdinfo", holder,
                       [&] { return TextAnswer{sink.now(), read_text(holder), sink.now()}; });
  }

  std::optional<Client> read_client(Sink& sink, const OpenDescriptor& holder) {
    const auto [before, text, after] = read_timed(sink, holder);
    if (!text && text.error().reason == Reason::denied) count_refusals(sink, 1);
    if (!text) return std::nullopt;  // closed
    const auto client = parse_client(*text);
    if (!client) {
      const auto path =
          setup_.proc->folder() / fmt::format("{}/fdinfo/{}", holder.pid, holder.descriptor);
      sink.health().count_errors(Reason::corrupt, 1);
      sink.health().warn(fail_at(path.native(), client.error()).value().message);
      return std::nullopt;
    }
    if (!*client) {
      // Either the driver writes nothing, or the number has gone to another file since the scan.
      lacks_times_ =
          lacks_times_ || host::taped("is a node", holder, [&] { return is_open_node(holder); });
    } else if (is_of_this_gpu(**client)) {
      for (const auto& [name, usage] : (*client)->engines) {
        if (usage.total_cycles) rate_.observe(*usage.total_cycles, before, after);
      }
    }
    return *client;
  }

  /// The text is read again, since the descriptor may have been opened just after the first read.
  [[nodiscard]] bool is_open_node(const OpenDescriptor& holder) const {
    if (!setup_.scan->still_holds(holder, nodes_)) return false;
    const auto text = read_text(holder);
    if (!text || is_only_a_path(*text)) return false;
    const auto client = parse_client(*text);
    return client && !*client && setup_.scan->still_holds(holder, nodes_);
  }

  Setup setup_;
  host::AmdgpuMemory device_memory_{setup_.gpu};
  std::vector<host::NodeNumber> nodes_;
  std::optional<Count> count_;
  std::set<std::uint64_t> unanswered_;  ///< by the last scan
  Engines engines_{*setup_.history};
  TimerRate rate_;
  Time next_rate_search_;
  std::string time_suspended_;
  /// A virtual machine's display has none to give, with or without a client.
  bool lacks_times_ = setup_.gpu.driver == "virtio_gpu";
  std::uint64_t refusals_ = 0;  ///< of the scan's, those that have been counted
};

}  // namespace

Offer make_offer(DeviceInfo device, const Setup& setup) {
  return {.device = std::move(device),
          .collector = std::string{kName},
          .make = [=] { return std::make_unique<UsageCollector>(setup); },
          .key = setup.gpu.key(),
          .is_polled = true};
}

}  // namespace accelstat::fdinfo
