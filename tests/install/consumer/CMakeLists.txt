cmake_minimum_required(VERSION 3.21)
project(consumer C CXX)
find_package(ticktally 0.1 REQUIRED)

configure_file(consumer.c consumer.cc COPYONLY)
add_executable(in-c consumer.c)
add_executable(in-c++ ${PROJECT_BINARY_DIR}/consumer.cc)
target_link_libraries(in-c PRIVATE ticktally::ticktally-profile)
target_link_libraries(in-c++ PRIVATE ticktally::ticktally-profile)
