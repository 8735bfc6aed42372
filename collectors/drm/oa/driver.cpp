#include "collectors/drm/oa/driver.hpp"

#include <fcntl.h>

#include <cerrno>

namespace accelstat::oa {

Result<std::unique_ptr<Driver>> Driver::open(const Host& host, const host::Gpu& gpu) {
  const std::filesystem::path path = host.rootfs / "dev/dri" / gpu.node("renderD").filename();
  Descriptor node{::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY)};
  if (node) return (gpu.driver == "xe" ? make_xe : make_i915)(host.kernel, std::move(node));
  Failure failure = fail_errno(errno, path.native());
  failure.value().message +=
      failure.value().reason == Reason::denied
          ? "; run as root or in the group render, and allow the device in the unit or container"
          : "; is --path.rootfs the host's root?";
  failure.value().remedy = &kRunPrivileged;
  return failure;
}

Failure refusal(int code, std::string_view what, const Remedy& sysctl) {
  constexpr int kNotSupported = 524;  // the kernel's own ENOTSUPP, which i915 lets out
  switch (code) {
    case EACCES:
      return fail(&sysctl, Reason::denied,
                  "{}: permission denied; give accelstat CAP_PERFMON, or run: {}", what,
                  sysctl.command.substr(sysctl.command.find("sysctl")));
    case EBUSY:
      return fail(Reason::busy, "{}: another program has the OA unit; accelstat will try again",
                  what);
    case kNotSupported:
    case ENODEV:
      return fail(Reason::unsupported,
                  "{}: this kernel has no OA for this GPU; a virtual function has none, and a "
                  "newer kernel may",
                  what);
    default:
      return fail_errno(code, what);
  }
}

Result<std::optional<std::uint64_t>> added_config(int result, const Remedy& sysctl) {
  if (result >= 0) return result;
  if (errno == EADDRINUSE) return std::nullopt;
  if (errno == EINVAL) {
    return fail(Reason::unsupported,
                "the driver refuses the metric set's registers; is the set for this GPU?");
  }
  return refusal(errno, "cannot load the metric set", sysctl);
}

}  // namespace accelstat::oa
