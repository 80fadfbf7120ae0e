# As a part of another project: its settings must not break our build, nor ours change its own.
unset(CMAKE_EXPORT_COMPILE_COMMANDS)
set(CMAKE_UNITY_BUILD OFF) # Our files share the names of their static functions.

# That project's warnings are not meant for our GNU C. Without a build type we still optimise,
# because what the library costs is in every measurement.
target_compile_options(ticktally-flags INTERFACE -w $<$<CONFIG:>:-O2>)
