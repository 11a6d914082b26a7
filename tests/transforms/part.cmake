target_link_libraries(transforms_test PRIVATE hwy::hwy)
