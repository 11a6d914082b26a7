add_test(NAME Package.ChecksItsToolkitAndSystem
         COMMAND ${CMAKE_CURRENT_LIST_DIR}/requirements_test.sh ${CMAKE_COMMAND})
