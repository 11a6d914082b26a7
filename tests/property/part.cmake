file(GLOB source_kinds CONFIGURE_DEPENDS property/*_sources.cc)
target_sources(property_test PRIVATE property/generator.cc property/model.cc property/lane_model.cc
               property/sequence_model.cc formats/writers.cc ${source_kinds})
