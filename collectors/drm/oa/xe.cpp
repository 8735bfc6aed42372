#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <ctime>

#include "collectors/drm/oa/driver.hpp"
#include "collectors/drm/oa/xe_interface.hpp"

namespace accelstat::oa {
namespace {

constexpr Remedy kXeSysctl{"sudo sysctl dev.xe.observation_paranoid=0",
                           kRunPrivileged.chart_values};

template <class T>
std::optional<T> item_at(Bytes answer, std::size_t offset) {
  if (offset + sizeof(T) > answer.size()) return std::nullopt;
  return load<T>(&answer[offset]);
}

class Xe final : public Driver {
 public:
  Xe(std::shared_ptr<Kernel> kernel, Descriptor node)
      : Driver(std::move(kernel), std::move(node)) {}

  Result<Chip> describe() override {
    const auto config = item_at<std::uint64_t>(query(xe::Query::config), xe::kFirstItem);
    if (!config) return fail_errno(errno, "cannot ask xe which GPU it drives");
    // The first unit watches the render and compute engines.
    const std::vector<char> units = query(xe::Query::oa_units);
    const auto unit = item_at<xe::OaUnit>(units, xe::kFirstOaUnit);
    if (!unit) return refusal(ENODEV, "xe lists no OA unit", kXeSysctl);
    unit_ = *unit;
    engine_ =
        item_at<xe::EngineName>(units, xe::kFirstOaUnit + sizeof unit_).value_or(xe::EngineName{});
    hertz_ =
        item_at<xe::Gt>(query(xe::Query::gt_list), xe::kFirstItem).value_or(xe::Gt{}).timer_hertz;
    return make_chip(*config & 0xffff, *config >> 16 & 0xff, unit_.timer_hertz)
        .map([this](Chip chip) {
          read_topology(chip);
          count_engines(chip);
          return chip;
        });
  }

  Result<std::optional<std::uint64_t>> add_config(const std::string& guid,
                                                  const Registers& registers) override {
    std::vector<Register> all;
    for (const auto& list : registers) all.insert(all.end(), list.begin(), list.end());
    xe::OaConfig config{.count = static_cast<std::uint32_t>(all.size()),
                        .registers = address_of(all.data())};
    guid.copy(config.guid.data(), config.guid.size());
    return added_config(observe(xe::Observation::add_config, &config), kXeSysctl);
  }

  void remove_config(std::uint64_t id) override { observe(xe::Observation::remove_config, &id); }

  Result<Descriptor> open_stream(std::uint64_t config, Format format,
                                 std::uint32_t exponent) override {
    using xe::Property;
    std::array chain{Property{.key = Property::unit, .value = unit_.id},
                     Property{.key = Property::sample, .value = 1},
                     Property{.key = Property::config, .value = config},
                     Property{.key = Property::format,
                              .value = format == Format::pec64 ? xe::kPec64Format : xe::kOagFormat},
                     Property{.key = Property::exponent, .value = exponent},
                     Property{.key = Property::disabled, .value = 1}};
    for (std::size_t link = 1; link < chain.size(); ++link) {
      chain.at(link - 1).next = address_of(&chain.at(link));
    }
    Descriptor stream{observe(xe::Observation::open, chain.data())};
    // xe takes no flags.
    if (!stream || ::fcntl(stream.get(), F_SETFD, FD_CLOEXEC) != 0 ||
        ::fcntl(stream.get(), F_SETFL, O_NONBLOCK) != 0) {
      return refusal(errno, "cannot open the OA stream", kXeSysctl);
    }
    return stream;
  }

  [[nodiscard]] bool sends_bare_reports() const override { return true; }

  std::optional<Losses> explain_eio(int stream) override {
    using Status = xe::StreamStatus;
    Status status;
    if (kernel().ioctl(stream, xe::kStatusRequest, &status) != 0 || status.bits == 0) {
      return std::nullopt;
    }
    // The remaining bit says that a counter wrapped, as they all do.
    Losses losses;
    losses[Loss::reports] =
        (status.bits & (Status::kReportLost | Status::kTriggerQueueFull)) != 0 ? 1 : 0;
    losses[Loss::buffer] = (status.bits & Status::kBufferOverflow) != 0 ? 1 : 0;
    return losses;
  }

  std::optional<std::uint64_t> read_timer() override {
    xe::EngineCycles reading{.engine = engine_, .clock = CLOCK_MONOTONIC};
    xe::Query request{
        .kind = xe::Query::engine_cycles, .size = sizeof reading, .data = address_of(&reading)};
    if (hertz_ == 0 || call(xe::kQueryRequest, &request) != 0) return std::nullopt;
    return oa_ticks(reading.cycles, hertz_, unit_.timer_hertz);
  }

 private:
  int observe(xe::Observation::Operation operation, const void* parameter) {
    xe::Observation request{.operation = operation, .parameter = address_of(parameter)};
    return call(xe::kObservationRequest, &request);
  }

  /// Empty if it fails. The first call gives the size.
  std::vector<char> query(xe::Query::Kind kind) {
    xe::Query request{.kind = kind};
    if (call(xe::kQueryRequest, &request) != 0) return {};
    std::vector<char> answer(request.size);
    request.data = address_of(answer.data());
    return call(xe::kQueryRequest, &request) == 0 ? answer : std::vector<char>{};
  }

  void read_topology(Chip& chip) {
    using Mask = xe::TopologyMask;
    const std::vector<char> answer = query(xe::Query::topology);
    std::map<Mask::Kind, std::uint64_t> masks;  // of the first tile
    for (Bytes rest = answer; rest.size() >= sizeof(Mask);) {
      const auto header = load<Mask>(rest.data());
      rest = rest.subspan(sizeof header);
      const Bytes mask = rest.first(std::min<std::size_t>(header.size, rest.size()));
      if (header.gt == 0) {
        std::memcpy(&masks[header.kind], mask.data(), std::min<std::size_t>(mask.size(), 8));
      }
      rest = rest.subspan(mask.size());
    }
    const auto count = [](std::uint64_t mask) {
      return static_cast<std::uint64_t>(std::popcount(mask));
    };
    if (masks[Mask::l3_banks] != 0) {
      chip.properties["L3BankTotalCount"] = count(masks[Mask::l3_banks]);
    }
    const std::uint64_t cores = masks[Mask::geometry_cores] | masks[Mask::compute_cores];
    const std::uint64_t eus = masks[Mask::eus_per_core] | masks[Mask::simd16_eus_per_core];
    if (cores != 0) add_topology(chip, {{cores}, count(cores) * count(eus)});
  }

  void count_engines(Chip& chip) {
    const std::vector<char> answer = query(xe::Query::engines);
    for (std::size_t at = xe::kFirstItem; const auto engine = item_at<xe::Engine>(answer, at);
         at += sizeof(xe::Engine)) {
      if (engine->name.engine_class == xe::EngineName::kCompute) {
        ++chip.properties["ComputeEngineTotalCount"];
      }
      if (engine->name.engine_class == xe::EngineName::kCopy) {
        ++chip.properties["CopyEngineTotalCount"];
      }
    }
  }

  xe::OaUnit unit_;
  xe::EngineName engine_;
  std::uint32_t hertz_ = 0;
};

}  // namespace

std::unique_ptr<Driver> make_xe(std::shared_ptr<Kernel> kernel, Descriptor node) {
  return std::make_unique<Xe>(std::move(kernel), std::move(node));
}

}  // namespace accelstat::oa
