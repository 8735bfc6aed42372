#include "collectors/allocations/source.hpp"

#include "collectors/allocations/collector.hpp"
#include "collectors/allocations/job_directory.hpp"
#include "collectors/allocations/kubelet.hpp"
#include "collectors/host/tape/taped.hpp"
#include "common/base/file.hpp"

namespace accelstat::allocations {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Grant, workload, alias, share, vendor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Listing, grants, valid_until, trouble)

namespace {

struct Options {
  bool enabled = true;
  std::filesystem::path kubelet_socket{};
  std::filesystem::path job_directory{};
};

constexpr std::array kRows{
    toggle_row<&Options::enabled>("collector.allocations",
                                  "Count the time for which Kubernetes or Slurm reserves each GPU.",
                                  "record"),
    OptionRow{.name = "collector.allocations.kubelet-socket",
              .placeholder = "PATH",
              .help =
                  "The kubelet's pod-resources socket. Unless set: "
                  "var/lib/kubelet/pod-resources/kubelet.sock under --path.rootfs, if it is there.",
              .commands = "record",
              .apply = store<parse_path, &Options::kubelet_socket>},
    OptionRow{.name = "collector.allocations.job-directory",
              .placeholder = "DIR",
              .help = "The folder in which a Slurm prolog lists each GPU's jobs.",
              .commands = "record",
              .apply = store<parse_path, &Options::job_directory>}};

/// A listing counts for this many scans, so that a kubelet's restart leaves no gap.
constexpr int kScansOfTrust = 3;

/// Asks the schedulers, on the thread that discovery gives it, so that none can hold up a device.
class SchedulerScanner final : public Scanner {
 public:
  explicit SchedulerScanner(const Host& host)
      : usual_socket_(host.rootfs / "var/lib/kubelet/pod-resources/kubelet.sock") {}

  void configure(const OptionValues& values) override {
    options_ = values.get<Options>();
    trust_ = (values.get<General>().scan_interval() * kScansOfTrust) + kKubeletTimeout;
  }

  Inventory scan(Time now, bool /*is_suspended*/) override {
    auto listings = host::taped("list", "allocations", [this] { return ask_schedulers(); });
    if (listings.empty()) return {};
    listings_->publish(std::move(listings), now);
    return {.found = {std::string{kName}}, .add_ons = std::bind_front(make_offers, listings_)};
  }

 private:
  std::vector<Listing> ask_schedulers() {
    std::vector<Listing> listings;
    if (const auto socket = kubelet_socket(); !socket.empty())
      listings.push_back(renew(of_kubelet_, ask_kubelet(socket, replicas_)));
    if (!options_.job_directory.empty())
      listings.push_back(renew(of_slurm_, read_job_directory(full_path(options_.job_directory))));
    return listings;
  }

  /// Empty on a machine that has had no kubelet. One that has gone is a failure.
  std::filesystem::path kubelet_socket() {
    if (!options_.kubelet_socket.empty()) return options_.kubelet_socket;
    std::error_code hidden;
    has_kubelet_ =
        has_kubelet_ || exists(usual_socket_, hidden) || hidden == std::errc::permission_denied;
    return has_kubelet_ ? usual_socket_ : "";
  }

  [[nodiscard]] Listing renew(Listing& listing, Result<Grants> answer) const {
    if (answer) listing = {std::move(answer->list), Clock::now() + trust_, answer->trouble};
    if (!answer) listing.trouble = answer.error();
    return listing;
  }

  std::filesystem::path usual_socket_;
  Options options_;
  Duration trust_{};
  bool has_kubelet_ = false;
  ReplicaCounts replicas_;
  Listing of_kubelet_;
  Listing of_slurm_;
  std::shared_ptr<SharedListings> listings_ = std::make_shared<SharedListings>();
};

bool is_enabled(const OptionValues& values) { return values.get<Options>().enabled; }

void advise(Advisor& device) {
  if (device.driver().empty() || device.has("dpa") || device.has(kName)) return;
  device.off(
      "allocations: it is switched off, or has no kubelet's socket and no Slurm job directory", "");
}

}  // namespace

constinit const Source kSource{.name = kName,
                               .is_polled = true,
                               .options = kRows,
                               .wants_scans = is_enabled,
                               .scanner = make_scanner<SchedulerScanner>,
                               .advise = advise};

}  // namespace accelstat::allocations
