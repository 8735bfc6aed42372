// Linked into accelstat under ThreadSanitizer only.
//
// GCC 12's TSan allocates a thread's signal state at that thread's first blocking call, and loses
// a signal that arrives meanwhile. The daemon's first such call can follow its report that it is
// ready, which is just when tests send signals. So make one before main().

#include <poll.h>

namespace {

[[gnu::constructor]] void allocate_signal_state() { ::poll(nullptr, 0, 0); }

}  // namespace
