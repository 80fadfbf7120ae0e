# Writes made-up recordings for support/made_up.py.
add_executable(make_profile make_profile.c)
target_include_directories(make_profile PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(make_profile PRIVATE ticktally-static)
