cmake_minimum_required(VERSION 3.21)
project(ticktally VERSION 0.3.0 LANGUAGES C
  DESCRIPTION "Counts and samples what a Linux program does")

# Within another project, the defaults give libticktally alone, which needs only libc.
option(TICKTALLY_PROFILER "Build the command and libticktally-profile, besides libticktally"
  ${PROJECT_IS_TOP_LEVEL})
option(TICKTALLY_INSTALL "Add ticktally's files to what is installed" ${PROJECT_IS_TOP_LEVEL})
option(TICKTALLY_TESTS "Build the tests" OFF)
option(TICKTALLY_WERROR "Treat warnings as errors" OFF)
option(TICKTALLY_SANITIZE "Build with ASan and UBSan" OFF)

include(cmake/Compiler.cmake)
if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/Embedded.cmake)
endif()
include(cmake/Libraries.cmake)
if(TICKTALLY_PROFILER)
  add_subdirectory(cli)
endif()
if(TICKTALLY_INSTALL)
  include(cmake/Install.cmake)
endif()
if(TICKTALLY_INSTALL AND PROJECT_IS_TOP_LEVEL) # Another project's folder of documents is its own.
  add_subdirectory(packaging)
endif()

if(TICKTALLY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
