# Each test_NAME.py builds small programs and names their addresses through these two.
foreach(tool driver mutate)
  add_executable(names-${tool} ${tool}.c)
  target_include_directories(names-${tool} PRIVATE ${PROJECT_SOURCE_DIR}/src ..)
  target_link_libraries(names-${tool} PRIVATE ticktally-static)
endforeach()

file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(module ${modules})
  string(REGEX REPLACE ".*/test_(.*)\\.py$" "names/\\1" name ${module})
  add_test(NAME ${name} COMMAND ${TICKTALLY_PYTHON} -B -m support ${module})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
