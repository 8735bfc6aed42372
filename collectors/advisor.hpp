#pragma once

#include <string_view>

namespace accelstat {

/// A kind of accelerator on the PCI bus, and how to load its driver.
struct PciDriver {
  std::string_view vendor;
  std::string_view kind;  ///< the start of its PCI class
  std::string_view command;
};

/// One device before `accelstat doctor`, for a source to say what more it could measure.
class Advisor {
 public:
  virtual ~Advisor() = default;

  [[nodiscard]] virtual std::string_view driver() const = 0;
  [[nodiscard]] virtual bool has(std::string_view collector) const = 0;
  /// Whether it has that collector, which has not reported that quantity.
  [[nodiscard]] virtual bool lacks(std::string_view collector, std::string_view quantity) const = 0;

  /// Says how to switch a collector on, unless the device has it.
  virtual void if_off(std::string_view collector, std::string_view gives) = 0;
  virtual void off(std::string_view text, std::string_view command) = 0;
  virtual void suggest_probe(std::string_view text, std::string_view variable,
                             std::string_view file) = 0;
  /// `assignment` is NAME=VALUE.
  virtual void suggest_setting(std::string_view text, std::string_view assignment) = 0;
};

}  // namespace accelstat
