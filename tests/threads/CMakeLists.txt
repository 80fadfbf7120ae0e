add_executable(threads_library_test library_test.c)
target_include_directories(threads_library_test PRIVATE ${PROJECT_SOURCE_DIR}/src ..)
target_compile_definitions(threads_library_test PRIVATE
  UNDER_THREAD_SANITIZER=$<BOOL:${TICKTALLY_SANITIZE_THREADS}>)
target_link_libraries(threads_library_test PRIVATE ticktally-static PkgConfig::CMOCKA)
ticktally_test(threads/library threads_library_test)

# In the other builds, the tests in cli/ do all that this does.
if(TICKTALLY_SANITIZE_THREADS)
  ticktally_python_tests(test_*.py)
endif()

# No more than the tests with the label `threads` need.
add_custom_target(threads)
add_dependencies(threads
  threads_library_test ticktally-command profiles_itself names-driver labelled make_profile)
