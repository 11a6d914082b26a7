target_sources(property_test PRIVATE property/generator.cc property/model.cc)
