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

pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  ticktally_unit_program(${name})
  add_test(NAME unit/${name} COMMAND ${name})
  set_tests_properties(unit/${name} PROPERTIES
    ENVIRONMENT DEBUGINFOD_URLS= SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()

target_link_libraries(cfi_test PRIVATE PkgConfig::LIBDW) # As the reference.

# Each cli/test_NAME.py and install/test_NAME.py is a unittest module; see support/__init__.py.
set(environment
  DEBUGINFOD_URLS= # No test may ask a server that it did not start.
  TICKTALLY=$<TARGET_FILE:ticktally-command>
  TICKTALLY_BUILD=${PROJECT_BINARY_DIR}
  TICKTALLY_SANITIZED=$<BOOL:${TICKTALLY_SANITIZE}>
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  cli/test_*.py install/test_*.py)
if(TICKTALLY_SANITIZE)
  list(FILTER modules EXCLUDE REGEX "^install/") # Nobody installs such a build.
endif()
foreach(module ${modules})
  string(REGEX REPLACE "test_(.*)\\.py$" "\\1" name ${module})
  add_test(NAME ${name}
    COMMAND ${TICKTALLY_PYTHON} -B -m support ${CMAKE_CURRENT_SOURCE_DIR}/${module})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()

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
