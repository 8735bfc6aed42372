# Programs link this, so it needs nothing but the C and C++ libraries.
add_library(ranges SHARED
  ../../common/base/text.cpp
  ../../common/base/guarded_descriptor.cpp
  ../client/link.cpp
  ../../common/timeline/queue.cpp
  ../../common/timeline/text.cpp
  ../../common/timeline/writer.cpp
  api.cpp
  cuda_driver.cpp
  cuda_ranges.cpp
  daemon_link.cpp
  figures.cpp
  nvtx.cpp
  outbox.cpp
  settings.cpp
  thread_ranges.cpp
  tools.cpp
  tracer.cpp)
target_include_directories(ranges PRIVATE ${PROJECT_SOURCE_DIR}
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(ranges PRIVATE Boost::headers Threads::Threads ${CMAKE_DL_LIBS})
# Its detached threads and its thread-exit hook outlive any dlclose(), so it must never be unloaded.
target_link_options(ranges PRIVATE LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(ACCELSTAT_PORTABLE_LIBRARIES)
  # The program's own C++ library may be older. The version script hides this one. libgcc_s
  # stays the system's: glibc cancels threads with it, and a second unwinder would abort.
  target_link_options(ranges PRIVATE -static-libstdc++)
endif()
set_target_properties(ranges PROPERTIES OUTPUT_NAME accelstat-ranges SOVERSION 1
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(ranges PRIVATE -fno-plt)  # a range makes four calls to the C library
accelstat_strict(ranges)
accelstat_unity(ranges)
