# `cmake --install`, and `cpack` for a Debian package.

include(GNUInstallDirs)

# The programs find one another and the specs as they do in the build tree, so the whole may be moved.
set(home ${CMAKE_INSTALL_LIBEXECDIR}/whittle)
install(TARGETS whittle whittle-solver DESTINATION ${home})
install(TARGETS whittle-as whittle-cc1 DESTINATION ${home}/wrapper)
install(FILES ${PROJECT_BINARY_DIR}/wrapper/cc1plus ${PROJECT_BINARY_DIR}/wrapper/lto1 DESTINATION ${home}/wrapper)
install(DIRECTORY isa-specs results/rules DESTINATION ${CMAKE_INSTALL_DATADIR}/whittle)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# Installs in `folder` a relative link to `path`.
function(whittle_install_link path folder)
  cmake_path(GET path FILENAME name)
  cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE base)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${base})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
  file(CREATE_LINK ${path} ${PROJECT_BINARY_DIR}/links/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/links/${name} DESTINATION ${folder})
endfunction()
whittle_install_link(${home}/whittle ${CMAKE_INSTALL_BINDIR})
whittle_install_link(${CMAKE_INSTALL_DATADIR}/whittle/isa-specs ${home})
whittle_install_link(${CMAKE_INSTALL_DATADIR}/whittle/rules ${home})

add_custom_command(TARGET whittle POST_BUILD
  COMMAND whittle manual man > whittle.1
  COMMAND whittle manual bash > whittle.bash
  BYPRODUCTS whittle.1 whittle.bash)
install(FILES ${PROJECT_BINARY_DIR}/whittle.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/whittle.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME whittle)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The whittle developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "superoptimizer for in-order cores")
set(CPACK_PACKAGE_DESCRIPTION
  "whittle finds cheaper instruction sequences for MIPS, RISC-V, ARM and Xtensa\ncode, and proves them equivalent.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gcc-mipsel-linux-gnu, gcc-riscv64-unknown-elf, gcc-arm-none-eabi, gcc-xtensa-lx106")
include(CPack)
