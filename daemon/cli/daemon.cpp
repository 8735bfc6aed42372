#include "daemon/cli/daemon.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <cstdlib>

#include "common/base/signals.hpp"
#include "daemon/control/server.hpp"
#include "daemon/devices/discovery.hpp"
#include "daemon/devices/fleet.hpp"
#include "daemon/devices/probe_service.hpp"
#include "daemon/devices/timeline.hpp"
#include "daemon/export/activity/monitor.hpp"
#include "daemon/export/systemd.hpp"
#include "daemon/http/routes.hpp"
#include "daemon/http/server.hpp"
#include "daemon/system/chart.hpp"
#include "daemon/system/log.hpp"
#include "daemon/system/runtime_directory.hpp"
#include "daemon/system/version.hpp"

namespace accelstat {
namespace {

using namespace std::chrono_literals;
using boost::system::error_code;

/// How long clients wait for the devices' first poll, and exit waits for their threads.
constexpr Duration kStartGrace = 1s;
constexpr Duration kStopGrace = 3s;
constexpr activity::Bounds kTopBounds{500, 2000};

/// tracefs takes a descriptor for each possible CPU, which the usual 1,024 may not cover.
void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// Those of a socket unit if there is one, since it holds the port.
Result<std::vector<http::Listener>> open_listeners(const Settings& settings) {
  std::vector<http::Listener> listeners;
  for (Descriptor& socket : systemd::inherited_sockets()) {
    auto listener = http::adopt_listener(std::move(socket));
    if (!listener) return Failure{listener.error()};
    listeners.push_back(*std::move(listener));
  }
  if (!listeners.empty()) return listeners;
  if (settings.systemd_socket) {
    return fail(
        Reason::absent,
        "--web.systemd-socket is set, but systemd passed no socket; start accelstat.socket");
  }
  for (const ListenAddress& address : settings.listen_addresses) {
    auto listener = http::listen_on(address);
    if (!listener) return Failure{listener.error()};
    listeners.push_back(*std::move(listener));
  }
  return listeners;
}

/// The event loop: signals, the fleet's upkeep, HTTP and control. Nothing on it waits for a device.
class Daemon {
 public:
  Daemon(config::Configuration configuration, Settings settings)
      : configuration_(std::move(configuration)), settings_(std::move(settings)) {}

  Result<void> run(std::vector<http::Listener> listeners, http::Policy policy) {
    for (http::Listener& listener : listeners) {
      addresses_.push_back(listener.address);
      server_.add(std::move(listener));
    }
    server_.set_policy(std::move(policy));
    if (auto bound = control_.listen(control_socket(settings_), settings_.control_group); !bound) {
      return bound;
    }
    if (auto bound = read_only_.listen_read_only(read_only_socket(control_socket(settings_)));
        !bound)
      log::warn("other users cannot run top", {{"err", bound.error().message}});
    if (auto bound = probes_.listen(settings_); !bound) return bound;
    announce_to_probes();
    timeline_.open(settings_.timeline);
    host_.probes->has_timeline = timeline_.tally().has_value();
    log::info("starting", {{"version", version()}});
    if (settings_.demo) log::info("demo mode: the devices marked simulated are not real");
    wait_for_signal();
    unblock_signal(SIGHUP);  // main() has held it back until now
    discovery_.configure(settings_);
    update_devices();
    watch_pauses();
    watch_web_config();
    after(kStartGrace, [this] { begin_serving(); });
    serve_if_settled();
    loop_.run();

    shut_down();
    return {};
  }

 private:
  void announce_to_probes() const { probes_.announce(settings_.options.get<General>()); }

  void shut_down() {
    systemd::report_stopping();
    control_.close();
    read_only_.close();
    const Time deadline = Clock::now() + kStopGrace;
    discovery_.request_stop();
    if (web_watcher_) web_watcher_->request_stop();
    host_.probes->is_closing = true;
    const bool devices_ended = fleet_.shut_down(deadline);
    probes_.request_stop();  // only now, as the devices take their trace grants back through it
    const bool is_written = timeline_.close(deadline + 500ms);
    const bool all_ended = discovery_.wait_until(deadline) && devices_ended && is_written &&
                           probes_.wait_until(deadline + 200ms) && server_.shut_down(deadline) &&
                           (!web_watcher_ || web_watcher_->wait_until(deadline));
    // Destructors would wait for a stuck thread, and exit() for a stuck log.
    if (!log::flush(Clock::now() + 500ms) || !all_ended) std::_Exit(EXIT_SUCCESS);
  }

  template <class Action>
  void after(Duration time, Action action) {
    timer_.expires_after(time);
    timer_.async_wait([action](error_code cancelled) {
      if (!cancelled) action();
    });
  }

  /// Collectors take their baseline at the first poll. Whoever has had an answer from us should be
  /// able to rely on it that their work counts from then on.
  void serve_if_settled() {
    if (has_looked_ && std::ranges::all_of(fleet_.views(Clock::now()), &DeviceView::settled))
      begin_serving();
  }

  void on_device_settled() {
    serve_if_settled();
    control_.retry_answers();
    read_only_.retry_answers();
  }

  void begin_serving() {
    if (is_ready_) return;
    server_.start();
    control_.start();
    read_only_.start();
    probes_.start();
    const char* scheme = server_.policy().tls ? "https://" : "http://";
    for (const std::string& address : addresses_) {
      log::info("listening",
                {{"address", address}, {"metrics", scheme + address + settings_.telemetry_path}});
    }
    tick();
    is_ready_ = true;
    systemd::report_ready();
  }

  /// The watchdog hears from this loop alone, so a stuck device restarts nothing.
  void tick() {
    const Time now = Clock::now();
    fleet_.tick(now);
    routes_.expire(now);
    const std::vector<DeviceView> views = fleet_.views(now);
    monitor_.observe(views);
    described_views_.clear();
    description_.clear();
    trim_heap(now);
    reporter_.tick(views, are_files_in_force());
    after(std::min<Duration>(1s, reporter_.interval()), [this] { tick(); });
  }

  /// By itself, glibc would keep what a burst of series once needed.
  void trim_heap(Time now) {
    if (now < next_trim_) return;
    next_trim_ = now + 5s;
    ::malloc_trim(0);
  }

  [[nodiscard]] bool are_files_in_force() const {
    return last_reload_succeeded_ && is_web_config_in_force_;
  }

  void watch_web_config() {
    if (settings_.web_config_file.empty()) return;
    web_watcher_.emplace("web-config", [this, file = settings_.web_config_file](Worker& worker) {
      http::watch_web_config(worker, file, [this](const Result<config::WebSettings>& read) {
        boost::asio::post(loop_, [this, read] { follow_web_config(read); });
      });
    });
  }

  void follow_web_config(const Result<config::WebSettings>& read) {
    const auto policy = read.and_then([this](const config::WebSettings& web) {
      return http::next_policy(server_.policy(), web);
    });
    const bool was_in_force = std::exchange(is_web_config_in_force_, policy.has_value());
    if (!policy) {
      log::error("web config refused; the old one stays", {{"err", policy.error().message}});
    } else if (!was_in_force || policy->settings != server_.policy().settings) {
      server_.set_policy(*policy);
      log::info("web config reloaded");
    }
  }

  void update_devices(Fleet::Cause cause = Fleet::Cause::scan) {
    has_looked_ = discovery_.has_looked();
    const std::vector<Offer> offers = discovery_.offers(settings_);
    const bool has_none = std::ranges::none_of(
        offers, [](const Offer& each) { return is_accelerator(each.device.id); });
    if (has_looked_ && has_devices_ && has_none) {
      log::info("no device found; staying up and ready",
                {{"hint", "watch traces with --collector.sqtt.directory, or try --demo"}});
    }
    if (has_looked_) has_devices_ = !has_none;
    fleet_.update(offers, settings_, Clock::now(), cause);
  }

  /// Nothing signals that a pause's holder has gone, so look, but only while there are pauses.
  void watch_pauses() {
    const bool has_pauses = controller_.expire_pauses();
    discovery_.set_suspended(controller_.suspended_collectors());
    if (!has_pauses) return;
    pause_timer_.expires_after(50ms);
    pause_timer_.async_wait([this](error_code cancelled) {
      if (!cancelled) watch_pauses();
    });
  }

  control::Pending obey(const control::Request& request) {
    control::Pending pending = controller_.begin(request);
    watch_pauses();
    if (request.verb != control::Verb::activity) return pending;
    return [this, pending] {
      auto answer = pending();
      if (!answer) return answer;
      answer->reply.activity = describe_devices();
      answer->reply.node = chart::node_name();
      for (const activity::Notice& notice : warnings())
        answer->reply.warnings.push_back(notice.text);
      return answer;
    };
  }

  /// Any user may ask, so a crowd shares one description for as long as no device has news.
  const activity::Devices& describe_devices() {
    if (auto views = fleet_.views(Clock::now()); views != described_views_) {
      description_ = monitor_.describe(views, kTopBounds, controller_.holds());
      described_views_ = std::move(views);
    }
    return description_;
  }

  [[nodiscard]] std::vector<Note> notes() const {
    std::vector<Note> notes = discovery_.notes();
    for (const std::string_view name : waiting_for_restart_)
      notes.push_back(
          {fmt::format("the new value of {} is not in force until a restart", name), true});
    if (!last_reload_succeeded_)
      notes.push_back({"the last reload was refused; the log says why", true});
    return notes;
  }

  [[nodiscard]] std::vector<activity::Notice> warnings() const {
    std::vector<activity::Notice> notices;
    for (const Note& note : notes()) {
      if (note.is_warning) notices.push_back({"note", note.text});
    }
    return notices;
  }

  void wait_for_signal() {
    signals_.async_wait([this](error_code, int number) {
      if (number == SIGHUP) {
        if (is_ready_) systemd::report_reloading();
        reload();
        if (is_ready_) systemd::report_ready();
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
    settings_ = settings_of(settings_.sources, configuration_.options());
    log::configure(settings_.log_level, settings_.log_format);
    waiting_for_restart_ = *waiting;
    for (const std::string_view name : *waiting) {
      log::warn("this change needs a restart", {{"setting", name}});
    }
    announce_to_probes();
    discovery_.configure(settings_);
    update_devices(Fleet::Cause::reload);
    log::info("settings reloaded");
  }

  http::Response answer(const http::Request& request) {
    const Time now = Clock::now();
    return routes_.answer(request,
                          {settings_.telemetry_path, fleet_.views(now), are_files_in_force(),
                           probes_.health(), timeline_.tally()},
                          now);
  }

  config::Configuration configuration_;
  Settings settings_;
  bool last_reload_succeeded_ = true;
  std::vector<std::string_view> waiting_for_restart_;  ///< settings
  bool is_web_config_in_force_ = true;
  bool is_ready_ = false;
  bool has_devices_ = true;
  bool has_looked_ = false;
  std::vector<std::string> addresses_;
  systemd::Reporter reporter_;

  boost::asio::io_context loop_{1};
  boost::asio::signal_set signals_{loop_, SIGHUP, SIGINT, SIGTERM};
  boost::asio::steady_timer timer_{loop_};
  boost::asio::steady_timer pause_timer_{loop_};
  Host host_ = host_of(settings_);
  ProbeService probes_{host_};
  TimelineFile timeline_;
  Fleet fleet_{&timeline_, [this] { boost::asio::post(loop_, [this] { on_device_settled(); }); }};
  Discovery discovery_{settings_.sources, host_, [this] {
                         boost::asio::post(loop_, [this] {
                           update_devices();
                           serve_if_settled();
                         });
                       }};
  control::Controller controller_{fleet_, runtime_directory(settings_), [this] { return notes(); }};
  control::Server control_{loop_,
                           [this](const control::Request& request) { return obey(request); }};
  control::Server read_only_{loop_,
                             [this](const control::Request& request) { return obey(request); }};
  activity::Monitor monitor_;
  std::vector<DeviceView> described_views_;
  activity::Devices description_;
  Time next_trim_;
  http::Routes routes_{
      monitor_,
      [this] { return activity::node_of(chart::node_name(), describe_devices(), warnings()); }};
  http::Server server_{loop_, [this](const http::Request& request) { return answer(request); }};
  std::optional<Worker> web_watcher_;
};

}  // namespace

Result<void> run_daemon(config::Configuration configuration, const Settings& settings,
                        http::Policy policy) {
  log::configure(settings.log_level, settings.log_format);
  survive_failed_writes();
  raise_descriptor_limit();

  const auto lock = lock_runtime_directory(runtime_directory(settings));
  if (!lock) return Failure{lock.error()};
  auto listeners = open_listeners(settings);
  if (!listeners) return Failure{listeners.error()};
  return Daemon{std::move(configuration), settings}.run(*std::move(listeners), std::move(policy));
}

}  // namespace accelstat
