file(GLOB shared_sources CONFIGURE_DEPENDS base/*_test.cc sharding/*_test.cc)
target_sources(rng_test PRIVATE ${shared_sources})
target_link_libraries(rng_test PRIVATE hwy::hwy)
