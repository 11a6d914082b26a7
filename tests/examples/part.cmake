if(TARGET train)
  set(checks layouts resume replay bad_usage)
  if(ISOFEED_HAS_MPI)
    list(APPEND checks mpirun)
  endif()
  foreach(check ${checks})
    add_test(NAME Trainer.${check}
             COMMAND ${CMAKE_CURRENT_LIST_DIR}/check_trainer $<TARGET_FILE:train> ${check})
    set_tests_properties(Trainer.${check} PROPERTIES
      SKIP_RETURN_CODE 77 TIMEOUT 300 LABELS examples)
  endforeach()

  add_test(NAME Minimal COMMAND minimal)
  set_tests_properties(Minimal PROPERTIES LABELS examples
    PASS_REGULAR_EXPRESSION "epoch 1, step 3: 232 rows.*order checksum: [0-9a-f]+")
endif()
