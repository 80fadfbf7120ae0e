# What each guest runs: NAME_test is unit/NAME_test.c, and any other NAME is guest/test_NAME.py.
set(arm64_tests base_test counters_test pmu_test stat stacks rates)
set(ppc64le_tests harness base_test scenarios_test overflow_test overflow_manners_test
  ebb_entry_test ebb_counting_test ebb_sharing_test)

add_executable(init init.c)
target_link_libraries(init PRIVATE ticktally-flags)

# The target `guest` builds no more than these tests need.
add_custom_target(guest DEPENDS init)
if(TICKTALLY_PROFILER)
  add_dependencies(guest ticktally-command)
endif()

set(environment
  TICKTALLY_GUEST=${TICKTALLY_GUEST}
  TICKTALLY_SYSROOT=${CMAKE_SYSROOT}
  TICKTALLY_BUILD=${PROJECT_BINARY_DIR}
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests)
foreach(name ${${TICKTALLY_GUEST}_tests})
  if(name MATCHES "_test$")
    ticktally_unit_program(${name})
    add_dependencies(guest ${name})
    set(arguments ${CMAKE_CURRENT_SOURCE_DIR}/run_program.py $<TARGET_FILE:${name}>)
  else()
    set(arguments -m support ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  endif()
  add_test(NAME ${TICKTALLY_GUEST}/${name} COMMAND ${TICKTALLY_PYTHON} -B ${arguments})
  set_tests_properties(${TICKTALLY_GUEST}/${name} PROPERTIES
    ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
