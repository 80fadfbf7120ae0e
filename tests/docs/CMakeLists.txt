# The examples run against an installed copy, and nobody installs a sanitized build.
if(TICKTALLY_SANITIZE)
  return()
endif()

ticktally_python_tests(test_*.py)
