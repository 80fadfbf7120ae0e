# What is installed besides the code: manual pages, completions and documents.
string(TIMESTAMP date %Y-%m-%d UTC) # SOURCE_DATE_EPOCH overrides it.

# Runs a command that fills man/manSECTION, from which pages of old names must not linger.
function(ticktally_pages section)
  cmake_parse_arguments(PARSE_ARGV 1 pages "" "" "COMMAND;DEPENDS")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/man${section})
  add_custom_command(OUTPUT ${folder}/ticktally.${section} DEPENDS ${pages_DEPENDS} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${pages_COMMAND})
  add_custom_target(ticktally-man${section} ALL DEPENDS ${folder}/ticktally.${section})
  install(DIRECTORY ${folder} TYPE MAN)
endfunction()

find_program(TICKTALLY_AWK NAMES awk NO_CMAKE_FIND_ROOT_PATH)
if(TICKTALLY_AWK)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/man/headers.awk)
  file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/ticktally/*.h)
  list(FILTER headers EXCLUDE REGEX "/ticktally\\.h$")
  list(APPEND headers ${PROJECT_SOURCE_DIR}/include/ticktally/ticktally.h)
  ticktally_pages(3 DEPENDS ${script} ${headers} COMMAND ${TICKTALLY_AWK}
    -v folder=man3 -v version=${PROJECT_VERSION} -v date=${date} -f ${script} ${headers})
else()
  message(STATUS "There is no awk, so the libraries get no manual pages")
endif()

install(FILES ../README.md ../CHANGELOG.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC)

if(NOT TICKTALLY_PROFILER)
  return()
endif()

install(FILES debian/copyright TYPE DOC) # It has the notices of what is linked statically.
install(FILES completions/ticktally.bash RENAME ticktally
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completions/ticktally.zsh RENAME _ticktally
  DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES completions/ticktally.fish
  DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

if(TICKTALLY_SANITIZE OR CMAKE_C_FLAGS MATCHES -fsanitize)
  return() # Nobody installs such a build, and its programs cannot run everywhere.
elseif(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "Without CMAKE_CROSSCOMPILING_EMULATOR, the command gets no manual pages")
  return()
endif()

add_executable(ticktally-write-pages ../cli/manual/write_pages.c
  "$<FILTER:$<TARGET_OBJECTS:ticktally-command-objects>,EXCLUDE,/main\\.c\\.o$>")
target_include_directories(ticktally-write-pages PRIVATE ../cli)
target_link_libraries(ticktally-write-pages PRIVATE ticktally-static)
add_dependencies(ticktally-write-pages ticktally-command-objects)
set(overview ${CMAKE_CURRENT_SOURCE_DIR}/man/ticktally.1.in)
ticktally_pages(1 DEPENDS ticktally-write-pages ${overview}
  COMMAND ticktally-write-pages man1 ${date} ${overview})
