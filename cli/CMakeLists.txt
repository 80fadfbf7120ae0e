# The command sees only the public headers.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(ticktally-command-objects OBJECT ${sources})
target_link_libraries(ticktally-command-objects PUBLIC ticktally-static)
add_executable(ticktally-command)
set_target_properties(ticktally-command PROPERTIES
  OUTPUT_NAME ticktally RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(ticktally-command PRIVATE ticktally-command-objects)
