# Records itself, for cli/test_profiler.py.
add_executable(profiles_itself profiles_itself.c)
target_include_directories(profiles_itself PRIVATE ../programs)
target_link_libraries(profiles_itself PRIVATE ticktally-static)
