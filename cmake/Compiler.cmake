if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# What all of our own code is compiled with.
add_library(ticktally-flags INTERFACE)
target_include_directories(ticktally-flags INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(ticktally-flags INTERFACE _GNU_SOURCE TT_VERSION="${PROJECT_VERSION}")
target_compile_options(ticktally-flags INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings
  -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
  $<$<BOOL:${TICKTALLY_WERROR}>:-Werror>)

option(TICKTALLY_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
if(TICKTALLY_SANITIZE AND TICKTALLY_SANITIZE_THREADS)
  message(FATAL_ERROR "ASan and ThreadSanitizer cannot share a program; give each its own build")
elseif(TICKTALLY_SANITIZE)
  target_compile_options(ticktally-flags INTERFACE
    -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(ticktally-flags INTERFACE -fsanitize=address,undefined)
elseif(TICKTALLY_SANITIZE_THREADS)
  # These override the build type's flags. They compile sooner, and reports still have lines.
  target_compile_options(ticktally-flags INTERFACE -fsanitize=thread -O1 -g1)
  target_link_options(ticktally-flags INTERFACE -fsanitize=thread)
endif()
