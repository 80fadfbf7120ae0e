find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(TICKTALLY_PYTHON python3 HINTS /usr/bin REQUIRED)

# Each unit/NAME_test.c is a cmocka program that may use the internal headers.
function(ticktally_unit_program name)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/tests/unit/${name}.c)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ticktally-static PkgConfig::CMOCKA)
endfunction()

if(TICKTALLY_GUEST) # Set by a file in cmake/toolchains.
  add_subdirectory(guest)
  return()
elseif(NOT TICKTALLY_PROFILER)
  message(FATAL_ERROR "The host's tests use the command; configure with -DTICKTALLY_PROFILER=ON")
endif()

# These judge real samples or counts, which a busy machine can skew. They alone get more attempts.
set(sampled_tests
  unit/counters_test unit/overflow_manners_test unit/overflow_test unit/pmu_test unit/regions_test
  unit/scenarios_test unit/shedding_test cli/annotate cli/attach cli/compare cli/counters cli/diff cli/jit cli/labels
  cli/locked_down cli/namespaces cli/off_cpu cli/perf_data_real cli/perf_names cli/profiler
  cli/ranks cli/rates cli/record_binaries cli/record_command cli/record_faults cli/record_kernel
  cli/regions cli/rotate cli/stacks_assembly cli/stacks_deep cli/stacks_frames
  cli/stacks_processes cli/stat cli/stat_unwaited cli/values docs/examples docs/tour)
# These drive the threaded parts, and also run under ThreadSanitizer; see threads/CMakeLists.txt.
set(threaded_tests
  threads/library threads/command cli/profiler names/debuginfod)

set(environment
  DEBUGINFOD_URLS= # No test may ask a server that it did not start.
  TICKTALLY=$<TARGET_FILE:ticktally-command>
  TICKTALLY_BUILD=${PROJECT_BINARY_DIR}
  TICKTALLY_SANITIZED=$<OR:$<BOOL:${TICKTALLY_SANITIZE}>,$<BOOL:${TICKTALLY_SANITIZE_THREADS}>>
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})

# ticktally_test(NAME COMMAND...)
function(ticktally_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  if(name IN_LIST sampled_tests)
    list(APPEND environment TICKTALLY_ATTEMPTS=3)
    set_property(TEST ${name} APPEND PROPERTY LABELS sampled)
  endif()
  if(name IN_LIST threaded_tests)
    set_property(TEST ${name} APPEND PROPERTY LABELS threads)
  endif()
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

# Makes a test FOLDER/NAME of each FOLDER/test_NAME.py that a pattern finds; see support/__init__.py.
function(ticktally_python_tests)
  file(GLOB modules CONFIGURE_DEPENDS ${ARGN})
  foreach(module ${modules})
    string(REGEX REPLACE ".*/([^/]+)/test_([^/]+)\\.py$" "\\1/\\2" name ${module})
    ticktally_test(${name} ${TICKTALLY_PYTHON} -B -m support ${module})
  endforeach()
endfunction()

pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  ticktally_unit_program(${name})
  set(command $<TARGET_FILE:${name}>)
  if(unit/${name} IN_LIST sampled_tests)
    list(PREPEND command ${TICKTALLY_PYTHON} -I ${CMAKE_CURRENT_SOURCE_DIR}/support/again.py)
  endif()
  ticktally_test(unit/${name} ${command})
endforeach()

target_link_libraries(cfi_test PRIVATE PkgConfig::LIBDW) # As the reference.

ticktally_python_tests(cli/test_*.py stored/test_*.py)
if(NOT TICKTALLY_SANITIZE) # Nobody installs such a build.
  ticktally_python_tests(install/test_*.py)
endif()

# Its bounds on wrong callers come to one or two samples, which a starved recorder can pass.
set_tests_properties(cli/stacks_deep PROPERTIES RUN_SERIAL ON)

# A folder that needs programs of its own describes them itself.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_ITEM folders guest)
foreach(folder ${folders})
  add_subdirectory(${folder})
endforeach()

add_executable(labelled programs/labelled.c)
target_link_libraries(labelled PRIVATE ticktally-static)
add_executable(marks_regions programs/marks_regions.c)
target_link_libraries(marks_regions PRIVATE ticktally-static)
