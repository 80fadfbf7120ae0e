# These objects define all that src/kernel/msr.c does, so the linker leaves that in the archive.
add_library(fake-msr OBJECT machine.c device.c)
target_include_directories(fake-msr PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fake-msr PUBLIC ticktally-flags)

add_executable(fake-machine control.c)
target_link_libraries(fake-machine PRIVATE fake-msr)

add_executable(ticktally-on-fake)
target_link_libraries(ticktally-on-fake PRIVATE fake-msr ticktally-command-objects)

add_executable(msr_counters_test counters_test.c)
target_link_libraries(msr_counters_test PRIVATE fake-msr ticktally-static PkgConfig::CMOCKA)
add_test(NAME msr/counters COMMAND msr_counters_test)
set_tests_properties(msr/counters PROPERTIES
  ENVIRONMENT FAKE_MACHINE=${CMAKE_CURRENT_BINARY_DIR}/machine TIMEOUT 300)
