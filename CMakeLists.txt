cmake_minimum_required(VERSION 3.25)
project(levee VERSION 0.1.0 LANGUAGES C DESCRIPTION "A database gateway for sandboxed AI agents")

option(LEVEE_TESTS "Build the unit tests" OFF)
option(LEVEE_SANITIZE "Build under AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(LEVEE_FUZZ "Build the libFuzzer targets (needs clang and LEVEE_SANITIZE)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(GNUInstallDirs)
include(CheckPIESupported)
check_pie_supported()

add_compile_definitions(_GNU_SOURCE LEVEE_VERSION="${PROJECT_VERSION}")
add_compile_options(
  -Wall -Wextra -Werror -Wconversion -Wshadow -Wformat=2 -Wno-format-truncation -Wvla
  -Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough -Wno-missing-field-initializers
  $<$<C_COMPILER_ID:Clang>:-Wno-unknown-warning-option>
  -fstack-protector-strong -fstack-clash-protection -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack,--as-needed)
if(LEVEE_SANITIZE)
  # A sanitizer's report needs only the lines, and the rest would slow the build.
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options("$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
endif()
if(LEVEE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
foreach(module libcjson libcrypto libssl libpq libmicrohttpd odbc odbcinst sqlite3)
  pkg_check_modules(${module} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${module})
endforeach()
find_library(LIBEV ev REQUIRED)
find_library(LIBPG_QUERY pg_query REQUIRED)

# One static library for the current folder. It can include its own headers and those of the
# folders that it links, and no others, so the build enforces the layering.
function(levee_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${name} STATIC ${sources})
  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${view})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

foreach(folder base wire policy audit translator client proxy odbc-shim packaging)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(tests/bench)
if(LEVEE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/odbc)
  add_subdirectory(tests/allocation)
endif()
if(LEVEE_TESTS OR LEVEE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
