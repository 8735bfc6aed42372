#include <i915_drm.h>

#include <array>
#include <cerrno>

#include "collectors/drm/oa/driver.hpp"

namespace accelstat::oa {
namespace {

constexpr Remedy kI915Sysctl{"sudo sysctl dev.i915.perf_stream_paranoid=0",
                             kRunPrivileged.chart_values};
/// I915_PARAM_OA_TIMESTAMP_FREQUENCY, which Debian 12's header lacks.
constexpr int kOaTimerParameter = 57;
constexpr std::uint64_t kRenderTimerRegister = 0x2358;

class I915 final : public Driver {
 public:
  I915(std::shared_ptr<Kernel> kernel, Descriptor node)
      : Driver(std::move(kernel), std::move(node)) {}

  Result<Chip> describe() override {
    const auto id = parameter(I915_PARAM_CHIPSET_ID);
    if (!id) return fail_errno(errno, "cannot ask i915 which GPU it drives");
    hertz_ = parameter(I915_PARAM_CS_TIMESTAMP_FREQUENCY).value_or(0);
    // Where the kernel has no second rate, there is none.
    oa_hertz_ = parameter(kOaTimerParameter).value_or(hertz_);
    return make_chip(*id, parameter(I915_PARAM_REVISION).value_or(0), oa_hertz_)
        .map([this](Chip chip) {
          parse_i915_topology(query_topology()).map([&](const Topology& topology) {
            add_topology(chip, topology);
          });
          return chip;
        });
  }

  Result<std::optional<std::uint64_t>> add_config(const std::string& guid,
                                                  const Registers& registers) override {
    const auto& [mux, boolean, flex] = registers;
    drm_i915_perf_oa_config config{.uuid = {},
                                   .n_mux_regs = static_cast<std::uint32_t>(mux.size()),
                                   .n_boolean_regs = static_cast<std::uint32_t>(boolean.size()),
                                   .n_flex_regs = static_cast<std::uint32_t>(flex.size()),
                                   .mux_regs_ptr = address_of(mux.data()),
                                   .boolean_regs_ptr = address_of(boolean.data()),
                                   .flex_regs_ptr = address_of(flex.data())};
    guid.copy(static_cast<char*>(config.uuid), sizeof config.uuid);
    return added_config(call(DRM_IOCTL_I915_PERF_ADD_CONFIG, &config), kI915Sysctl);
  }

  void remove_config(std::uint64_t id) override { call(DRM_IOCTL_I915_PERF_REMOVE_CONFIG, &id); }

  Result<Descriptor> open_stream(std::uint64_t config, Format format,
                                 std::uint32_t exponent) override {
    using Property = std::array<std::uint64_t, 2>;
    const std::array properties{Property{DRM_I915_PERF_PROP_SAMPLE_OA, 1},
                                Property{DRM_I915_PERF_PROP_OA_METRICS_SET, config},
                                Property{DRM_I915_PERF_PROP_OA_FORMAT, i915_number_of(format)},
                                Property{DRM_I915_PERF_PROP_OA_EXPONENT, exponent}};
    drm_i915_perf_open_param request{
        .flags = I915_PERF_FLAG_FD_CLOEXEC | I915_PERF_FLAG_FD_NONBLOCK | I915_PERF_FLAG_DISABLED,
        .num_properties = properties.size(),
        .properties_ptr = address_of(properties.data())};
    Descriptor stream{call(DRM_IOCTL_I915_PERF_OPEN, &request)};
    if (!stream) return refusal(errno, "cannot open the OA stream", kI915Sysctl);
    return stream;
  }

  [[nodiscard]] bool sends_bare_reports() const override { return false; }
  std::optional<Losses> explain_eio(int /*stream*/) override { return std::nullopt; }

  std::optional<std::uint64_t> read_timer() override {
    drm_i915_reg_read read{.offset = kRenderTimerRegister | I915_REG_READ_8B_WA, .val = 0};
    if (hertz_ == 0 || call(DRM_IOCTL_I915_REG_READ, &read) != 0) return std::nullopt;
    return oa_ticks(read.val, hertz_, oa_hertz_);
  }

 private:
  std::optional<std::uint32_t> parameter(int number) {
    int value = 0;
    drm_i915_getparam request{number, &value};
    if (call(DRM_IOCTL_I915_GETPARAM, &request) != 0) return std::nullopt;
    return value;
  }

  /// Empty if there is none. The first call gives the size.
  std::vector<char> query_topology() {
    drm_i915_query_item item{
        .query_id = DRM_I915_QUERY_TOPOLOGY_INFO, .length = 0, .flags = 0, .data_ptr = 0};
    drm_i915_query query{.num_items = 1, .flags = 0, .items_ptr = address_of(&item)};
    if (call(DRM_IOCTL_I915_QUERY, &query) != 0 || item.length <= 0) return {};
    std::vector<char> answer(static_cast<std::size_t>(item.length));
    item.data_ptr = address_of(answer.data());
    if (call(DRM_IOCTL_I915_QUERY, &query) != 0 || item.length <= 0) return {};
    return answer;
  }

  std::uint32_t hertz_ = 0;
  std::uint32_t oa_hertz_ = 0;
};

}  // namespace

std::unique_ptr<Driver> make_i915(std::shared_ptr<Kernel> kernel, Descriptor node) {
  return std::make_unique<I915>(std::move(kernel), std::move(node));
}

}  // namespace accelstat::oa
