cmake_minimum_required(VERSION 3.21)
project(ticktally VERSION 0.3.0 LANGUAGES C
  DESCRIPTION "Counts and samples what a Linux program does")

option(TICKTALLY_PROFILER "Build the command and libticktally-profile, besides libticktally" ON)
option(TICKTALLY_TESTS "Build the tests" OFF)
option(TICKTALLY_WERROR "Treat warnings as errors" OFF)
option(TICKTALLY_SANITIZE "Build with ASan and UBSan" OFF)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Libraries.cmake)
if(TICKTALLY_PROFILER)
  add_subdirectory(cli)
endif()
include(cmake/Install.cmake)

if(TICKTALLY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
