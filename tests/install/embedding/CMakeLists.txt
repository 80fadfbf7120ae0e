# A project with strict warnings of its own, which fetches ticktally from REPOSITORY.
cmake_minimum_required(VERSION 3.21)
project(embedding C CXX)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)

include(FetchContent)
FetchContent_Declare(ticktally GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(ticktally)

add_executable(in-c ${EXAMPLES}/count.c)
add_executable(in-c++ ${EXAMPLES}/count.cpp)
target_link_libraries(in-c PRIVATE ticktally::ticktally)
target_link_libraries(in-c++ PRIVATE ticktally::ticktally)
install(TARGETS in-c DESTINATION bin)
