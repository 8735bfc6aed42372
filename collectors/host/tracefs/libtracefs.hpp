#pragma once

// The header of libtracefs 1.6 is not valid C++: it passes an int to this function for an enum. We
// have no use for the function, so its declaration and its calls become those of another.
// NOLINTNEXTLINE(readability-identifier-naming)
#define tracefs_hist_command(...) tracefs_unused_function()
#include <event-parse.h>
extern "C" {
#include <tracefs.h>
}
#undef tracefs_hist_command
