# `cmake --install`, the package that find_package(isofeed) reads, and the .deb.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/isofeed)
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/isofeed)
get_target_property(library_type isofeed TYPE)

install(TARGETS isofeed EXPORT isofeed
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT isofeed NAMESPACE isofeed:: DESTINATION ${package_dir}
        FILE isofeedTargets.cmake)
install(DIRECTORY rng sharding pipeline DESTINATION ${header_dir})
install(FILES isofeed.h DESTINATION ${header_dir})
install(DIRECTORY proto DESTINATION ${CMAKE_INSTALL_DATADIR}/isofeed)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(ISOFEED_C)
  install(TARGETS isofeed_c EXPORT isofeed
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES c.h DESTINATION ${header_dir})
  file(RELATIVE_PATH libraries_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}
       ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/isofeed.pc.in isofeed.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/isofeed.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

if(ISOFEED_HAS_ARROW)
  install(TARGETS isofeed_arrow DESTINATION ${CMAKE_INSTALL_LIBDIR}/isofeed)
  install(FILES ${ISOFEED_ARROW_FILES} DESTINATION ${CMAKE_INSTALL_LIBDIR}/isofeed)
endif()

if(ISOFEED_TOOL)
  # The tool finds the shared library, or else the module for tables, wherever
  # they are moved together.
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR}
       ${CMAKE_INSTALL_FULL_LIBDIR})
  if(library_type STREQUAL SHARED_LIBRARY)
    set_property(TARGET isofeed_tool APPEND PROPERTY
                 INSTALL_RPATH "$ORIGIN/${to_libraries}")
  elseif(ISOFEED_HAS_ARROW)
    set_property(TARGET isofeed_tool APPEND PROPERTY
                 INSTALL_RPATH "$ORIGIN/${to_libraries}/isofeed")
  endif()
  install(TARGETS isofeed_tool)
endif()

configure_file(cmake/isofeedConfig.cmake.in isofeedConfig.cmake @ONLY)
write_basic_package_version_file(isofeedConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/isofeedConfig.cmake
              ${PROJECT_BINARY_DIR}/isofeedConfigVersion.cmake
        DESTINATION ${package_dir})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The isofeed authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libcurl is loaded on first use, so nothing finds it among the links.
set(depends libabsl-dev libcurl4)
if(library_type STREQUAL STATIC_LIBRARY)
  list(APPEND depends libhwy-dev libisal-dev libjpeg-dev libpng-dev
       libprotobuf-dev libspdlog-dev libtbb-dev libxxhash-dev pkg-config
       zlib1g-dev libsimdjson-dev libzstd-dev liblzma-dev libsndfile1-dev
       libwebp-dev libgif-dev libpugixml-dev)
endif()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
include(CPack)
