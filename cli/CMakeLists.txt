# The command sees only the public headers.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/manual/[^/]*$") # A program of its own; see packaging/.
add_library(ticktally-command-objects OBJECT ${sources})
target_include_directories(ticktally-command-objects PUBLIC .)
target_link_libraries(ticktally-command-objects PUBLIC ticktally-static)
add_executable(ticktally-command)
set_target_properties(ticktally-command PROPERTIES
  OUTPUT_NAME ticktally RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(ticktally-command PRIVATE ticktally-command-objects)
