cmake_minimum_required(VERSION 3.22)
project(accelstat VERSION 0.1.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the tests and the benchmarks" ON)
option(ACCELSTAT_WERROR "Treat warnings in the source as errors" OFF)
set(ACCELSTAT_SANITIZE "" CACHE STRING "Sanitizers for everything, as -fsanitize takes them")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(ACCELSTAT_SANITIZE)
  add_compile_options(-fsanitize=${ACCELSTAT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  # A vendor's functions are called through our own names for their types.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  add_link_options(-fsanitize=${ACCELSTAT_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(pugixml REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(crypt REQUIRED IMPORTED_TARGET libxcrypt)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(drm REQUIRED libdrm)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(tracing REQUIRED IMPORTED_TARGET libtracecmd libtraceevent libtracefs)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)

# These are for the source; tests only have to compile. Distributions' hardening is on in every
# build, so that the binary that is tested is the one that is packaged.
function(accelstat_strict target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -fstack-protector-strong
                         $<$<BOOL:${ACCELSTAT_WERROR}>:-Werror>)
  if(NOT ACCELSTAT_SANITIZE AND NOT CMAKE_CXX_FLAGS MATCHES _FORTIFY_SOURCE)
    target_compile_options(${target} PRIVATE
      "$<$<CONFIG:Release,RelWithDebInfo>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
  endif()
  target_link_options(${target} PRIVATE LINKER:-z,relro,-z,now)
endfunction()

# Under CMAKE_UNITY_BUILD, each folder's files are compiled as one. Most of a file's time goes to
# its headers, so ./dev does this for the linter and the sanitizers.
function(accelstat_unity_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder ./${source} DIRECTORY)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

function(accelstat_library name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  # The tests link them into a library that stands in for the kernel.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  accelstat_strict(${name})
  accelstat_unity_by_folder(${name})
endfunction()

# Each layer may use only those before it.
add_subdirectory(base)
add_subdirectory(collectors)
add_subdirectory(config)
add_subdirectory(daemon)

add_subdirectory(packaging)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
