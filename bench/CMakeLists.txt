find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(whittle-bench ${sources})
whittle_group_by_folder(whittle-bench)
# The baseline must not be specialized for the inputs that the benchmark gives it.
set_source_files_properties(plain_enumerator.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(whittle-bench PRIVATE WHITTLE_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels"
                                                  WHITTLE_MACHINES="${CMAKE_CURRENT_SOURCE_DIR}/machines")
target_link_libraries(whittle-bench PRIVATE whittle::cli benchmark::benchmark_main)
add_dependencies(whittle-bench whittle)
