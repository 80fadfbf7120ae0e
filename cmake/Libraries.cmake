# Every source is compiled once, into the objects of one group of folders under src/.
function(ticktally_objects name)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.c")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ticktally-flags)
endfunction()

ticktally_objects(ticktally-objects base arch kernel event count self)

# The command and the unit tests link everything statically, which starts faster.
add_library(ticktally-static STATIC EXCLUDE_FROM_ALL)
target_link_libraries(ticktally-static PUBLIC ticktally-objects)
target_link_options(ticktally-static INTERFACE LINKER:--as-needed)

function(ticktally_shared name)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  add_library(${name} SHARED)
  add_library(ticktally::${name} ALIAS ${name})
  set_target_properties(${name} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
  set(header_kind "")
  if(NOT PROJECT_IS_TOP_LEVEL)
    set(header_kind SYSTEM) # As when installed, the headers are spared their user's warnings.
  endif()
  target_include_directories(${name} ${header_kind} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${name} PRIVATE $<BUILD_INTERFACE:${name}-objects>)
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports} LINKER:--exclude-libs,ALL)
  # clang leaves the sanitizers' runtime to the executable, so such a build has undefined names.
  if(PROJECT_IS_TOP_LEVEL AND NOT TICKTALLY_SANITIZE AND NOT TICKTALLY_SANITIZE_THREADS
     AND NOT CMAKE_C_FLAGS MATCHES -fsanitize)
    target_link_options(${name} PRIVATE LINKER:-z,defs)
  endif()
endfunction()

ticktally_shared(ticktally)
# Its signal handlers and thread destructors outlast a dlclose.
target_link_options(ticktally PRIVATE LINKER:-z,nodelete)

if(NOT TICKTALLY_PROFILER)
  return()
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PROFILE_LIBS REQUIRED IMPORTED_TARGET libzstd libdeflate liblzma)
find_library(IBERTY_LIBRARY NAMES iberty_pic iberty REQUIRED)
set(profile_dependencies PkgConfig::PROFILE_LIBS ${IBERTY_LIBRARY} Threads::Threads m)

ticktally_objects(ticktally-profile-objects
  source object process unwind profile symbol recorder analysis export doctor)
set(page ${PROJECT_SOURCE_DIR}/src/export/page)
file(GLOB page_files CONFIGURE_DEPENDS ${page}/*)
add_custom_command(OUTPUT page.c DEPENDS ${page_files} ${CMAKE_CURRENT_LIST_DIR}/Page.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DOUTPUT=page.c -P ${CMAKE_CURRENT_LIST_DIR}/Page.cmake)
target_sources(ticktally-profile-objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page.c)
target_link_libraries(ticktally-profile-objects PUBLIC ${profile_dependencies})
target_link_libraries(ticktally-static PUBLIC ticktally-profile-objects)
ticktally_shared(ticktally-profile)

# libticktally does not export its helpers, so libticktally-profile takes hidden copies of those
# that it uses from this archive. Each library has its own count of shortages. Other state, in count/
# and self/, is left out and can be reached only through libticktally's public calls.
add_library(ticktally-helpers STATIC
  "$<FILTER:$<TARGET_OBJECTS:ticktally-objects>,EXCLUDE,/(count|self)/[^/]*$>")
set_target_properties(ticktally-helpers PROPERTIES LINKER_LANGUAGE C)
add_dependencies(ticktally-helpers ticktally-objects)
target_link_libraries(ticktally-profile PUBLIC ticktally PRIVATE $<BUILD_INTERFACE:ticktally-helpers>)
target_link_options(ticktally-profile PRIVATE LINKER:--no-as-needed)
set_target_properties(ticktally-profile PROPERTIES INSTALL_RPATH $ORIGIN)
