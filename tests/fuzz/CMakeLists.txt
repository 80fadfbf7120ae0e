option(TICKTALLY_FUZZ "Instrument everything for libFuzzer; needs clang and TICKTALLY_SANITIZE" OFF)

# One program holds all the targets. fuzz-replay gives them files; fuzzer lets libFuzzer drive them.
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
add_library(fuzz-targets OBJECT harness.c exercise.c ${targets})
target_include_directories(fuzz-targets PUBLIC ${PROJECT_SOURCE_DIR}/src ..)
target_link_libraries(fuzz-targets PUBLIC ticktally-static)

add_executable(fuzz-replay replay.c)
target_link_libraries(fuzz-replay PRIVATE fuzz-targets)

if(TICKTALLY_FUZZ)
  target_compile_options(ticktally-flags INTERFACE -fsanitize=fuzzer-no-link)
  add_executable(fuzzer fuzzer.c mutate_tally.c)
  target_link_libraries(fuzzer PRIVATE fuzz-targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# The sanitizers are the judge of a replay, and leave no room for a cap on memory.
if(TICKTALLY_SANITIZE)
  set(name replay)
else()
  set(name limits)
endif()
add_test(NAME fuzz/${name}
  COMMAND ${TICKTALLY_PYTHON} -B -m support ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
set_tests_properties(fuzz/${name} PROPERTIES
  ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
