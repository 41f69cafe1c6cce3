find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(whittle-bench ${sources})
target_compile_definitions(whittle-bench PRIVATE WHITTLE_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels"
                                                  WHITTLE_MACHINES="${CMAKE_CURRENT_SOURCE_DIR}/machines")
target_link_libraries(whittle-bench PRIVATE whittle::cli benchmark::benchmark_main)
add_dependencies(whittle-bench whittle)
