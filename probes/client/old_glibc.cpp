// Linked against, and never run. glibc 2.34 moved these functions into libc under a new version. A
// probe that finds them here, in libraries with the old names, asks for no version, and so loads
// with the glibc of before and of after.

// NOLINTBEGIN
extern "C" {
#ifdef IS_LIBDL
void dlerror() {}
void dlinfo() {}
void dlopen() {}
void dlsym() {}
#else
void pthread_create() {}
#endif
}
// NOLINTEND
