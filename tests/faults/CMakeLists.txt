# The linker sends every call that calls.c wraps through it.
file(STRINGS calls.c wrapped REGEX "^WRAP[A-Z_]*\\(")
list(TRANSFORM wrapped REPLACE "^[^,]*, *([A-Za-z0-9_]+).*" "LINKER:--wrap=\\1")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS calls.c)

add_library(failing-layer OBJECT calls.c plan.c leftovers.c)
target_link_libraries(failing-layer PUBLIC ticktally-flags)
target_link_options(failing-layer INTERFACE ${wrapped})

add_executable(ticktally-failing)
target_link_libraries(ticktally-failing PRIVATE failing-layer ticktally-command-objects)

add_executable(library-failing uses_library.c)
target_include_directories(library-failing PRIVATE ../programs)
target_link_libraries(library-failing PRIVATE failing-layer ticktally-static)

add_test(NAME faults/sweep
  COMMAND ${TICKTALLY_PYTHON} -B -m support ${CMAKE_CURRENT_SOURCE_DIR}/test_sweep.py)
set_tests_properties(faults/sweep PROPERTIES
  ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
