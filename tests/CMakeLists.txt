find_package(Catch2 REQUIRED)
include(Catch)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(whittle-tests ${sources})
whittle_group_by_folder(whittle-tests)
target_include_directories(whittle-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(whittle-tests PRIVATE WHITTLE_SOURCE="${PROJECT_SOURCE_DIR}" WHITTLE_CMAKE="${CMAKE_COMMAND}")
# The time goes into the libraries and the outside tools, so optimizing the tests would only slow their build.
target_compile_options(whittle-tests PRIVATE -O0)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # It takes the reference that target("name") returns for one into its argument.
  target_compile_options(whittle-tests PRIVATE -Wno-dangling-reference)
endif()
target_link_libraries(whittle-tests PRIVATE whittle::cli whittle::wrapper nlohmann_json::nlohmann_json Catch2::Catch2WithMain)
add_dependencies(whittle-tests whittle)
catch_discover_tests(whittle-tests)

set(scripts ${PROJECT_SOURCE_DIR}/scripts)
add_test(NAME "csmith's programs print the same" COMMAND ${scripts}/csmith -w $<TARGET_FILE:whittle> -j 1 -e 10 -f 3 1 2)
add_test(NAME "a program survives timer interrupts" COMMAND ${scripts}/interrupts -w $<TARGET_FILE:whittle> -O 0 -e 20 control)
