#include "common/base/result.hpp"

#include <cerrno>
#include <system_error>

namespace accelstat {
namespace {

Reason reason_for(int code) {
  switch (code) {
    case ENOENT:
    case ENODEV:
      return Reason::absent;
    case EACCES:
    case EPERM:
      return Reason::denied;
    case EBUSY:
    case EAGAIN:
      return Reason::busy;
    case EOPNOTSUPP:
      return Reason::unsupported;
    default:
      return Reason::failed;
  }
}

}  // namespace

Failure fail_at(std::string_view place, const Error& error) {
  return fail(error.remedy, error.reason, "{}: {}", place, error.message);
}

Failure fail_errno(int code, std::string_view what) {
  return fail(reason_for(code), "{}: {}", what, std::generic_category().message(code));
}

}  // namespace accelstat
