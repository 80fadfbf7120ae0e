# Each test_NAME.py builds small programs and names their addresses through these two.
foreach(tool driver mutate)
  add_executable(names-${tool} ${tool}.c)
  target_include_directories(names-${tool} PRIVATE ${PROJECT_SOURCE_DIR}/src ..)
  target_link_libraries(names-${tool} PRIVATE ticktally-static)
endforeach()

ticktally_python_tests(test_*.py)
