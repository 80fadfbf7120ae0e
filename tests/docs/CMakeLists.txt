# The examples run against an installed copy, and nobody installs a sanitized build.
if(TICKTALLY_SANITIZE)
  return()
endif()

foreach(name examples references tour)
  add_test(NAME docs/${name}
    COMMAND ${TICKTALLY_PYTHON} -B -m support ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(docs/${name} PROPERTIES
    ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
