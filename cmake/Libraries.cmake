# Each library is compiled once, as objects. The command and the unit tests link those directly.
function(ticktally_objects name)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.c")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ticktally-flags)
endfunction()

ticktally_objects(ticktally-objects base arch kernel event count self)
ticktally_objects(ticktally-profile-objects
  source object process unwind profile symbol recorder analysis export)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PROFILE_LIBS REQUIRED IMPORTED_TARGET libelf libdw libzstd libdeflate liblzma)
find_library(IBERTY_LIBRARY NAMES iberty_pic iberty REQUIRED)
target_link_libraries(ticktally-profile-objects PUBLIC
  PkgConfig::PROFILE_LIBS ${IBERTY_LIBRARY} Threads::Threads m)

add_library(ticktally-static STATIC)
target_link_libraries(ticktally-static PUBLIC ticktally-objects ticktally-profile-objects)
