#include "daemon/daemon.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <cstdlib>

#include "daemon/control/server.hpp"
#include "daemon/devices/discovery.hpp"
#include "daemon/devices/fleet.hpp"
#include "daemon/http/routes.hpp"
#include "daemon/http/server.hpp"
#include "daemon/log.hpp"
#include "daemon/runtime_directory.hpp"
#include "daemon/version.hpp"

namespace accelstat {
namespace {

using namespace std::chrono_literals;
using boost::system::error_code;

/// How long clients wait for the devices' first poll, and exit waits for their threads.
constexpr Duration kStartGrace = 1s;
constexpr Duration kStopGrace = 3s;

/// tracefs takes a descriptor for each possible CPU, which the usual 1,024 may not cover.
void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// The event loop: signals, the fleet's upkeep, HTTP and control. Nothing on it waits for a device.
class Daemon {
 public:
  explicit Daemon(config::Configuration configuration) : configuration_(std::move(configuration)) {}

  Result<void> run() {
    for (const ListenAddress& address : settings().listen_addresses) {
      const auto bound = server_.listen(address);
      if (!bound) return Failure{bound.error()};
      addresses_.push_back(*bound);
    }
    if (auto bound = control_.listen(control_socket(settings()), settings().control_group);
        !bound) {
      return bound;
    }
    log::info("starting", {{"version", version()}});
    if (settings().demo) log::info("demo mode: the devices marked simulated are not real");
    wait_for_signal();
    discovery_.configure(settings());
    update_devices();
    watch_pauses();
    serve_when_settled(Clock::now() + kStartGrace);
    loop_.run();

    shut_down();
    return {};
  }

 private:
  [[nodiscard]] const Settings& settings() const { return configuration_.settings(); }

  void shut_down() {
    control_.close();
    const Time deadline = Clock::now() + kStopGrace;
    discovery_.request_stop();
    const bool devices_ended = fleet_.shut_down(deadline);
    const bool all_ended = discovery_.wait_until(deadline) && devices_ended;
    // Destructors would wait for a stuck thread, and exit() for a stuck log.
    if (!log::flush(Clock::now() + 500ms) || !all_ended) std::_Exit(EXIT_SUCCESS);
  }

  template <class Action>
  void after(Duration time, Action action) {
    timer_.expires_after(time);
    timer_.async_wait([action](error_code) { action(); });
  }

  /// Collectors take their baseline at the first poll. Whoever has had an answer from us should be
  /// able to rely on it that their work counts from then on.
  void serve_when_settled(Time deadline) {
    const bool settled =
        has_looked_ && std::ranges::all_of(fleet_.views(Clock::now()), &DeviceView::settled);
    if (!settled && Clock::now() < deadline) {
      after(2ms, [this, deadline] { serve_when_settled(deadline); });
      return;
    }
    server_.start();
    control_.start();
    for (const std::string& address : addresses_) {
      log::info("listening", {{"address", address},
                              {"metrics", "http://" + address + settings().telemetry_path}});
    }
    tick();
  }

  void tick() {
    fleet_.tick(Clock::now());
    routes_.expire(Clock::now());
    after(1s, [this] { tick(); });
  }

  void update_devices() {
    has_looked_ = discovery_.has_looked();
    const std::vector<Offer> offers = discovery_.offers(settings());
    if (has_looked_ && std::exchange(has_devices_, !offers.empty()) && offers.empty()) {
      log::info("no device found; staying up and ready",
                {{"hint", "watch traces with --collector.sqtt.directory, or try --demo"}});
    }
    fleet_.update(offers, settings(), Clock::now());
  }

  /// Nothing signals that a pause's holder has gone, so look, but only while there are pauses.
  void watch_pauses() {
    if (!controller_.expire_pauses()) return;
    pause_timer_.expires_after(50ms);
    pause_timer_.async_wait([this](error_code cancelled) {
      if (!cancelled) watch_pauses();
    });
  }

  control::Pending obey(const control::Request& request) {
    control::Pending pending = controller_.begin(request);
    watch_pauses();
    return pending;
  }

  void wait_for_signal() {
    signals_.async_wait([this](error_code, int number) {
      if (number == SIGHUP) {
        reload();
        wait_for_signal();
      } else {
        log::info("stopping");
        loop_.stop();
      }
    });
  }

  void reload() {
    const auto waiting = configuration_.reload();
    last_reload_succeeded_ = waiting.has_value();
    if (!waiting) {
      log::error("reload refused; the old settings stay", {{"err", waiting.error().message}});
      return;
    }
    log::configure(settings().log_level, settings().log_format);
    for (const std::string_view name : *waiting) {
      log::warn("this change needs a restart", {{"setting", name}});
    }
    discovery_.configure(settings());
    update_devices();
    log::info("settings reloaded");
  }

  http::Response answer(const http::Request& request) {
    const Time now = Clock::now();
    return routes_.answer(
        request, {settings().telemetry_path, fleet_.views(now), last_reload_succeeded_}, now);
  }

  config::Configuration configuration_;
  bool last_reload_succeeded_ = true;
  bool has_devices_ = true;
  bool has_looked_ = false;
  std::vector<std::string> addresses_;

  boost::asio::io_context loop_{1};
  boost::asio::signal_set signals_{loop_, SIGHUP, SIGINT, SIGTERM};
  boost::asio::steady_timer timer_{loop_};
  boost::asio::steady_timer pause_timer_{loop_};
  Fleet fleet_;
  Discovery discovery_{surveyors(settings(), runtime_directory(settings())),
                       [this] { boost::asio::post(loop_, [this] { update_devices(); }); }};
  control::Controller controller_{fleet_, runtime_directory(settings()),
                                  [this] { return discovery_.notes(); }};
  control::Server control_{loop_,
                           [this](const control::Request& request) { return obey(request); }};
  http::Routes routes_;
  http::Server server_{loop_, [this](const http::Request& request) { return answer(request); }};
};

}  // namespace

Result<void> run_daemon(config::Configuration configuration) {
  const Settings& settings = configuration.settings();
  log::configure(settings.log_level, settings.log_format);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);  // whoever reads the log may go away
  raise_descriptor_limit();

  const auto lock = lock_runtime_directory(runtime_directory(settings));
  if (!lock) return Failure{lock.error()};
  return Daemon{std::move(configuration)}.run();
}

}  // namespace accelstat
